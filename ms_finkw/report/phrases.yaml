# Each phrase in English, then in Chinese.

# Markets, targets and periods
csi_300: [CSI 300, 沪深300]
a_market: [This market, 该市场]
known_as: ["{market} ({given})", "{market}（{given}）"]
quantity_close: [the close, 收盘价]
quantity_figure: [the monthly figure, 月度数值]
quantity_volume: [the trading volume, 成交量]
quantity_move: [the size of the move, 涨跌幅度]
range_of_a_day: [the daily range, 日内振幅]
range_of_a_week: [the weekly range, 周振幅]
range_of_a_month: [the monthly range, 月振幅]
ahead: ["{target} {periods} ahead", "{periods}后的{target}"]
over_the_next: ["{target} over the next {periods}", "未来{periods}的平均{target}"]
day: [day, 交易日]
week: [week, 周]
month: [month, 月]
days: ["{count:,} trading days", " {count:,} 个交易日"]
weeks: ["{count:,} weeks", " {count:,} 周"]
months: ["{count:,} months", " {count:,} 个月"]
test_days: ["{count:,} test days", " {count:,} 个测试日"]
test_weeks: ["{count:,} test weeks", " {count:,} 个测试周"]
test_months: ["{count:,} test months", " {count:,} 个测试月"]
from_to: ["{first} to {last}", "{first} 至 {last}"]

# Sets of words, and forecasts
set_seeds: [the seeds, 种子词]
set_generated: [the generated words, 生成词]
set_all: [all the words, 全部词]
set_named: ["the list {name}", "词表“{name}”"]
set_described: ["{name} ({tested} of {total} tested)", "{name}（{total} 个中检验了 {tested} 个）"]
pooled_words: ["a pooled index, led by {words},", "合成指数（以{words}为主）"]
model_last_value: [Repeating the last value, 沿用上一期的值]
model_ridge: [Ridge regression, 岭回归]
model_lstm: [LSTM network, LSTM 网络]
without_keywords: ["{model}, without keywords", "{model}，不用关键词"]
with_keywords: ["{model}, with {set}", "{model}，加入{set}"]

# The first screen
title: ["{market}: do keywords help to forecast {target}?", "{market}：关键词有助于预测{target}吗？"]
headline_helps: ["Yes, they help.", 有帮助。]
headline_a_little: ["Yes, they help a little.", 略有帮助。]
headline_negligible: [The gain is too small to matter., 增益小到可以忽略。]
headline_no evidence: [There is no evidence that they do., 没有证据表明有帮助。]
headline_not tested: [No word could be tested., 没有可检验的词。]
headline_too_soon: [There is too little data to say., 数据太少，尚无法判断。]
ask_market: ["Which market and period?", 哪个市场、哪段时间？]
ask_words: ["Which words were tested?", 检验了哪些词？]
ask_help: ["Do they help?", 有没有帮助？]
ask_sets: ["Did the generated words beat the seeds?", 生成词胜过种子词吗？]
ask_next: ["What is the next forecast?", 下一期的预测是多少？]
answer_market:
  - "{market}, over {periods} from {first} to {last}. Each forecast used only what was known before."
  - "{market}，{first} 至 {last}，共{periods}。每次预测都只用此前已知的信息。"
answer_words: ["In all {count:,}, by {source}.", "共 {count:,} 个词，依据{source}。"]
answer_no_words: [None. No search volumes or mentions were given., 没有。未提供搜索量或提及量。]
from_searches: [their search volumes, 其搜索量]
from_mentions: [how often dated text mentions them, 其在带日期文本中的提及量]
from_both:
  - "their mentions in dated text ({mentions} series) and their search volumes ({searches})"
  - "其在带日期文本中的提及量（{mentions} 个序列）和搜索量（{searches} 个）"
of_a_set: ["Of {set}, {tested} of {total} had enough data.", "{set}共 {total} 个，其中 {tested} 个有足够的数据。"]
verdict_helps:
  - "Keywords help to forecast {target}: on {periods}, {words} from {set} cut the squared error by {gain}."
  - "关键词有助于预测{target}：在{periods}中，{set}里的{words}使均方误差下降 {gain}。"
verdict_last_value_is_better:
  - "No evidence that {set} can help to forecast {target}: on {periods} the model's squared error fell by {gain}, which is more than chance explains, but simply repeating the last value was better still."
  - "没有证据表明{set}有助于预测{target}：在{periods}中，模型的均方误差下降 {gain}，超出了偶然的范围，但仍不如直接沿用上一期的值。"
verdict_below_the_floor:
  - "The gain from {set} in forecasting {target} is negligible: on {periods} the squared error fell by {gain}, which is more than chance explains but below the floor of {floor}."
  - "{set}对预测{target}的增益可以忽略：在{periods}中，均方误差下降 {gain}，虽超出偶然的范围，但低于 {floor} 的下限。"
verdict_no_lower_error:
  - "No evidence that {set} can help to forecast {target}: on {periods} the words were related to the errors by more than chance explains, but did not lower them (a gain of {gain})."
  - "没有证据表明{set}有助于预测{target}：在{periods}中，这些词与误差的关系超出了偶然的范围，但并未降低误差（增益 {gain}）。"
verdict_used_too_seldom:
  - "It is too early to say whether {set} can help to forecast {target}: keywords were used on fewer than {fewest} of the {periods}."
  - "尚不能判断{set}是否有助于预测{target}：在{periods}中，用到关键词的不足 {fewest} 期。"
verdict_could_be_chance:
  - "No evidence that {set} can help to forecast {target}. These {periods} would probably have shown a keyword that cut the squared error by {smallest} or more."
  - "没有证据表明{set}有助于预测{target}。若某个关键词能使均方误差下降 {smallest} 或以上，这{periods}多半能够发现。"
verdict_could_be_chance_plain:
  - "No evidence that {set} can help to forecast {target}: on these {periods}, any lead over the last value and the model without keywords could be chance."
  - "没有证据表明{set}有助于预测{target}：在这{periods}中，它没有显著优于上一期的值和不用关键词的模型。"
verdict_none_passes_the_screen:
  - "No evidence that {set} can help to forecast {target}: no word passes the paper's screen, so none was used on these {periods}."
  - "没有证据表明{set}有助于预测{target}：没有词通过论文的筛选，因此这{periods}没有用到任何关键词。"
verdict_too_few_periods:
  - "These {periods} are too few to say whether {set} can help to forecast {target}; at least {fewest} are needed."
  - "这{periods}太少，无法判断{set}是否有助于预测{target}；至少需要 {fewest} 期。"
verdict_no_usable_series:
  - "Not tested: no series could be used for {set}, so these {periods} say nothing about forecasting {target} with keywords."
  - "未检验：{set}没有可用的序列，这{periods}无法说明它是否有助于预测{target}。"
verdict_no_search:
  - "Not tested: there is no search series to use, so these {periods} only show how well the market's own past forecasts {target}."
  - "未检验：没有可用的搜索序列，这{periods}只反映市场自身的历史对{target}的预测效果。"
other_helps: ["There is also a gain from {set}.", "{set}同样有帮助。"]
other_negligible: ["The gain from {set} is negligible.", "{set}的增益可以忽略。"]
other_no evidence: ["There is no evidence for {set}.", "没有证据表明{set}有帮助。"]
other_not tested: ["No series could be used for {set}.", "{set}没有可用的序列。"]
negligible: [negligible, 可忽略]
not tested: [not tested, 未检验]
helps: [helps, 有帮助]
no evidence: [no evidence, 无证据]
better: [better, 更优]
baseline: [baseline, 基准]
how_much:
  - "That makes a typical miss {smaller} smaller. Chance alone would do as well at most about 1 time in {odds:,}."
  - "即典型的预测偏差缩小 {smaller}。仅凭偶然，约 {odds:,} 次中至多 1 次能有这样的结果。"
fades: [Most of the gain is gone if the data come a day late., 数据晚到一天，增益就所剩无几。]
earned_more: ["After trading costs, a simple strategy did better with the keywords.", 扣除交易成本后，简单策略因关键词而有所改善。]
earned_less: ["After trading costs, a simple strategy did worse with the keywords.", 扣除交易成本后，简单策略加入关键词反而更差。]
earned_nothing: ["After trading costs, a simple strategy gained nothing certain from the keywords.", 扣除交易成本后，简单策略并未因关键词而有确定的改善。]
nothing_generated: [This run generated no words to compare., 本次运行没有生成词，无从比较。]
not_compared: ["That could not be tested, as there is no usable data for {set}.", "无法比较：{set}没有可用的数据。"]
generated_win: ["Yes. Their squared error was {gain} lower, which is more than chance explains.", "是的。其均方误差低 {gain}，超出了偶然的范围。"]
seeds_win: ["No. The seeds' squared error was {gain} lower, which is more than chance explains.", "没有。种子词的均方误差反而低 {gain}，超出了偶然的范围。"]
neither_wins: ["Neither clearly beat the other. Their squared errors differ by {gain}, which could be chance.", "难分高下。两者的均方误差相差 {gain}，可能只是偶然。"]
next_day: ["For {date}, {target} is forecast at {value}.", "预计 {date} 的{target}为 {value}。"]
next_period: ["From {date}, {target} is forecast at {value}.", "自 {date} 起算，预计{target}为 {value}。"]
in_the_files_unit: ["{value}, in the unit of the price file", "{value}（单位同行情文件）"]
next_interval: ["Nine times in ten it should be between {low} and {high}.", "九成的可能落在 {low} 至 {high} 之间。"]
next_by: ["Method: {model}.", "方法：{model}。"]

# The charts below it
h_attention: [Attention and the market, 关注度与行情]
actual: [Actual, 实际值]
pooled_index: [Pooled index, 合成指数]
attention_axis: [above or below normal, 相对常态的高低]
about_attention:
  - "Above is what was forecast. Below is the attention to the leading words, as it was known before each period, in standard deviations from its usual level. The pooled index combines all the words, and is high where they point to a high value."
  - "上图是预测对象；下图是每期开始前已知的主要关键词的关注度，以偏离常态的标准差计。合成指数综合了全部关键词，数值越高，预示预测对象越高。"
about_smoothing: [All the lines are averages over about a month., 各曲线均为约一个月的平均值。]
h_gain: [The gain over time, 增益随时间的累积]
gain_axis: [squared error saved, 减少的均方误差]
about_gain:
  - The error that keywords have saved so far, as a share of the total without them. A real effect climbs steadily; a lucky one climbs in a few jumps.
  - 关键词累计减少的误差，占不用关键词时总误差的比例。真实的效应稳步上升，偶然的效应只靠少数几次跳升。
h_worth: [What it is worth, 值多少钱]
sharpe: [Sharpe ratio, 夏普比率]
sharpe_without: [Without keywords, 不用关键词]
difference: [Difference, 差值]
interval_90: [90% interval, 90% 区间]
timing:
  - The strategy is in the market when a rise is forecast, and in cash otherwise.
  - 策略在预测上涨时持有，否则空仓。
volatility targeting:
  - The strategy holds less when more risk is forecast, and at most one and a half times its capital.
  - 策略在预测风险升高时减仓，仓位最高为本金的 1.5 倍。
about_worth:
  - "The Sharpe ratio is the yearly return for each unit of risk, after a cost of {cost} on each trade. The strategy trades at the close before that evening's keywords are known, which nobody can, so this is the most that they could be worth."
  - "夏普比率是每单位风险的年化收益，已扣除每笔 {cost} 的交易成本。策略按前一收盘价成交，而当晚的关键词数据那时尚未公布，因此这是其价值的上限。"
a_day_later: ["If every value came a day later, the gain would be {later} instead of {gain}.", "若所有数据晚一天发布，增益将由 {gain} 变为 {later}。"]
h_map: [The keywords by theme, 按主题划分的关键词]
about_map:
  - "Each box has the words that grew from the seeds in its heading. The ten best are larger, and those in grey are probably off theme."
  - "每个方框里是由标题中的种子词扩展出的词。排名前十的字号较大，灰色的多半已偏离主题。"
map_leading: [carries the gain, 带来增益]
map_tested: [has data, 有数据]
map_untested: [no data yet, 尚无数据]

# The statistics
h_statistics: [The statistics, 统计细节]
design_walk-forward:
  - "Each {unit} from {test_from} to {test_to} is forecast from what was published before it. Training begins with {train_days} {unit}s from {train_from}. Every {refit_every} {unit}s, keywords and lags are chosen again and the models refitted, on all the {unit}s so far."
  - "{test_from} 至 {test_to} 的每一期（{unit}），都只用此前已发布的信息预测。初始训练期自 {train_from} 起，共 {train_days} 期；此后每 {refit_every} 期，用截至当时的全部数据重新选择关键词与滞后期，并重新拟合。"
design_paper:
  - "The paper's protocol: one fit on {train_days} {unit}s from {train_from}, tested from {test_from} to {test_to}."
  - "论文的方案：用 {train_from} 起的 {train_days} 期（{unit}）拟合一次，在 {test_from} 至 {test_to} 测试。"
look_ahead:
  - "Words that were drawn from text written after {test_from}, or picked by someone who knew those years, are themselves a look ahead. No test here can remove it."
  - "若关键词取自 {test_from} 之后写成的文本，或由了解这段行情的人选定，选词本身就含有前视偏差，本报告的任何检验都无法消除。"
earlier_text:
  - "The generated words come only from text written before {day}. Seeds that were picked by someone who knew the later years are still a look ahead."
  - "生成的关键词只取自 {day} 之前写成的文本。若种子词由了解此后行情的人选定，仍含有前视偏差。"
h_errors: [Errors and tests, 误差与检验]
forecast: [Forecast, 预测方法]
about_models:
  - Every model sees the market's own past, so keywords count only for what they add to it. Ridge regression is linear, and the LSTM is a small neural network.
  - 各模型都能看到市场自身的历史，因此只计关键词额外带来的信息。岭回归是线性模型，LSTM 是小型神经网络。
rmse: [Typical miss, 典型偏差]
about_rmse: [The root of the mean squared error. Lower is better., 即均方根误差，越小越好。]
about_logs: ["It is measured in logarithms, so 0.2 is a miss of about 20%.", "按对数计算，0.2 约相当于偏差 20%。"]
hit_rate: [Direction, 方向命中率]
about_hit_rate: [How often a rise or a fall from the period before was called rightly., 相对上一期的升降判断正确的比例。]
gain: [Gain, 增益]
about_gains: [The share of the squared error that the keywords save., 加入关键词后均方误差下降的比例。]
p_value: [p, p 值]
about_p: [How often useless words would do as well by chance., 无用的词仅凭偶然也能有同样表现的概率。]
tests_walk-forward:
  - "It is from Clark and West's test, with Holm's correction for the number of tests. For ridge regression, the whole study is also repeated with the series moved in time, and the larger p counts."
  - "采用 Clark-West 检验，并按检验次数作 Holm 校正。对岭回归，还把序列在时间上平移后重做整个研究（安慰剂检验），取两者中较大的 p 值。"
tests_paper:
  - "It is the larger of two one-sided Diebold-Mariano tests, against both baselines, with Holm's correction."
  - "取相对两个基准的单侧 Diebold-Mariano 检验中的较大者，并作 Holm 校正。"
several_markets: ["It is corrected for the tests on all {markets} markets of this run.", "已针对本次全部 {markets} 个市场的检验作了校正。"]
verdict: [Verdict, 结论]
about_verdict: ["To help, words need a p below 0.05 and a lower error than both baselines.", "判定“有帮助”须 p 值小于 0.05，且误差低于两个基准。"]
about_floor: ["They also need a gain of at least {floor}, over {fewest} periods or more.", "此外，增益须不低于 {floor}，测试期不少于 {fewest} 期。"]
h_actual: [Forecast against actual, 预测值与实际值]
about_actual: ["Click a name to show or hide its line, and drag to zoom.", 点击图例可显示或隐藏曲线，拖动可缩放。]
about_interval: ["The 90% interval held the actual value in {coverage} of the periods.", "90% 区间实际覆盖了 {coverage} 的测试期。"]
h_years: [The typical miss by year, 各年的典型偏差]
h_sets: [List against list, 词表之间的比较]
lower_error: [Lower error, 误差较低]
higher_error: [Higher error, 误差较高]
about_sets:
  - Two-sided Diebold-Mariano tests, corrected by Holm's method.
  - 双侧 Diebold-Mariano 检验，经 Holm 校正。
h_next: ["Every method's forecast from {date}", "各方法的下一期预测（{date} 起）"]
value: [Value, 预测值]
about_next:
  - An interval comes from the method's own recent errors. Past the end of the prices, the date is that of the next period, which may begin with a holiday.
  - 区间由该方法近期的误差得出。若已超出行情数据，日期按下一期推算，可能恰逢休市。
h_series: [Word by word, 逐词结果]
keyword: [Keyword, 关键词]
source: [Source, 来源]
mentions: [mentions, 提及量]
searches: [searches, 搜索量]
sets: [List, 词表]
part_of_gain: [Part of the gain, 增益贡献]
correlation: [Correlation, 相关系数]
lag: [At the lag, 滞后期]
known: [Has data, 有数据的比例]
result: [Screen, 筛选结果]
about_parts:
  - "A word's part is how much the squared error would grow without it, alone or in the pooled index; a negative one did harm. The parts are those of one forecast: {model}."
  - "增益贡献指去掉该词（单独使用或在合成指数中）后均方误差的增幅，为负表示有害。各词的贡献均取自同一个预测：{model}。"
lags_walk-forward:
  - The correlation is that with the target at the word's strongest lag, in the last training window, after the market's own past is taken out of both. It is no evidence by itself.
  - 相关系数取自最后一个训练窗口，是剔除市场自身历史的影响后，该词在最强的滞后期上与预测对象的相关性，本身不构成证据。
lags_paper:
  - Each series' correlation with the close on the training days. Passing proves little, as two unrelated series that both trend often correlate this strongly.
  - 训练期内各序列与收盘价的相关系数。通过筛选说明不了多少问题：两个互不相关但都有趋势的序列，常有这么高的相关性。
about_sorting: [Click a column's name to sort by it., 点击列名可排序。]
h_lags: [Correlations by lag, 各滞后期的相关系数]
about_lags: ["The same correlations at every lag, for the strongest words. Red is positive.", 相关性最强的若干个词在各滞后期上的相关系数，红色为正。]
lag_in_days: [lag in trading days, 滞后的交易日数]
lag_in_weeks: [lag in weeks, 滞后的周数]
lag_in_months: [lag in months, 滞后的月数]
h_generated: [The generated words, 生成词]
about_blend:
  - "{paragraphs} paragraphs gave {candidates} candidate terms. A term's score is the sum of its reasons. Similarity is its cosine with the nearest seed, after whitening, and importance the probability that it is a keyword of a sentence that uses it. Of the rows marked weak, most are likely off theme."
  - "{paragraphs} 个段落产生 {candidates} 个候选词。得分为各项理由之和。相似度是白化后与最近种子词的余弦，重要性是该词为所在句子关键词的概率。标为“较弱”的行多半已偏离主题。"
about_graph:
  - "{paragraphs} paragraphs gave a graph of {candidates} words in {clusters} clusters. These share a cluster with a seed. Similarity compares their neighbours with the seed's, and importance is their weight within the cluster."
  - "{paragraphs} 个段落构成的词图有 {candidates} 个词、{clusters} 个簇。所列词与种子词同簇。相似度比较其与种子词的邻接词，重要性是其在簇内的权重。"
about_paper:
  - "{paragraphs} paragraphs gave {candidates} candidates, of which {similar} have a cosine above {threshold} with a seed. They are ranked by importance, the probability of being a keyword of the paragraphs that use them."
  - "{paragraphs} 个段落产生 {candidates} 个候选词，其中 {similar} 个与某个种子词的余弦相似度高于 {threshold}。按重要性排序，即该词是所在段落关键词的概率。"
rank: [Rank, 排名]
seed: [Seed, 种子词]
group: [Group, 类别]
group_macro: [macro, 宏观]
group_micro: [micro, 微观]
similarity: [Similarity, 相似度]
importance: [Importance, 重要性]
count: [Count, 词频]
why: [Context and reasons, 上下文与入选理由]
why_meaning: [meaning, 语义]
why_topic: [topic, 主题]
why_neighbours: [neighbours, 邻近词]
why_specificity: [specificity, 专指度]
why_importance: [importance, 重要性]
why_cause: [cause, 种子词的原因]
why_direction: [direction, 方向]
why_frequency: [frequency, 常见度]
why_everyday: [everyday, 常用词]
why_compound: [compound, 含种子词]
why_negative: [negative, 近负种子词]
why_crowding: [crowding, 同类过多]
weak: [weak, 较弱]
context: [Context, 上下文]
h_notes: [What was left out of the inputs, 输入中被剔除的内容]
nothing: [Nothing., 无。]
h_repeat: [To repeat this run, 复现所需信息]
settings: [Settings, 设置]
versions: [Versions, 版本]
similarity_encoder: [Similarity model, 相似度模型]
scorer: [Importance scorer, 重要性打分器]
scorer_encoder: [The scorer's model, 打分器所用模型]
precision: [Precision, 计算精度]

# The summary of several markets
summary_title: ["{count} markets: do keywords help to forecast {target}?", "{count} 个市场：关键词有助于预测{target}吗？"]
summary_some: ["They help in {helped} of the {count} markets.", "在 {count} 个市场中，对 {helped} 个有帮助。"]
summary_none: ["There is no evidence that they help in any of the {count} markets.", "没有证据表明对这 {count} 个市场中的任何一个有帮助。"]
market: [Market, 市场]
answer: ["Do they help?", 有没有帮助]
next_value: [Next forecast, 下一期预测]
best_set: [Best list, 最好的词表]
test_period: [Tested, 测试期]
about_summary: [Each row is for the list that came nearest to helping. A market's name opens its report., 每行取最接近“有帮助”的词表。点击市场名称可打开其报告。]

# The page of expand
keywords_title: ["{count:,} keywords from your seeds", "由种子词扩展出的 {count:,} 个关键词"]
about_striking:
  - Click a word to strike it out. Then save the list, and run again with the flag beside the button.
  - 点击一个词即可将其划掉。随后保存词表，再加上按钮旁的参数重新运行。
struck_out: [Struck out, 已划掉的词]
save_list: [Save the list, 保存词表]

# What became of a series, in screen.csv
screen_passes: [passes, 通过]
screen_weak: [too weak, 相关性不足]
screen_constant: [never changes, 数值不变]
screen_little_known: ["known on only {percent}% of the training days", "仅 {percent}% 的训练日有数据"]
screen_chosen: ["picked on its own from all the series in {times} of {refits} fits", "{refits} 次拟合中，从全部序列里单独入选 {times} 次"]
screen_unusable: [too little to judge, 数据不足]

# Notes on the inputs
note_no_series: ["{set}: no series for {count} of {total}: {words}", "{set}：{total} 个词中有 {count} 个没有数据：{words}"]
note_synthetic: ["This is a demonstration on synthetic data, and says nothing about any real market.", 这只是合成数据上的演示，与任何真实市场无关。]
note_no_target: ["{count} periods have no target, and are left out: {days}", "{count} 期没有目标值，已剔除：{days}"]
note_from_returns:
  - the prices have no range from low to high, so volatility is log(|return| + 0.001)
  - 行情没有最高价与最低价，因此改用涨跌幅的绝对值衡量波动
note_weekly:
  - "weekly from the date shown, and used only once each week has ended: {words}. Dates count as first days, unless their column is named \"week ending\""
  - "自所示日期起为周度数据，每周结束后才使用：{words}。日期按每周第一天处理，除非日期列名为“截止日期”"
note_monthly: ["values that change less often than weekly are left out: {words}", "更新频率低于每周的数据已剔除：{words}"]
note_later_prices:
  - "the prices after {day} are left out, as the series end there"
  - "序列数据止于 {day}，其后的价格数据未使用"
note_week_ending:
  - "each date of the prices is taken as its week's last day, which cannot look ahead; if they are first days, name their column \"week starting\", and the newest searches will be used too"
  - "价格的日期按每周最后一天处理，这样不会用到未来信息；若其实是每周第一天，请把日期列命名为“开始日期”，即可用上最新的搜索量"
note_price_copies:
  - "left out as copies of the prices or of their future, and no search volumes: {words}"
  - "以下序列由价格或未来的价格算出，并非搜索量，已剔除：{words}"
note_not_measured:
  - "so many values are interpolated, smoothed or a negative code for a gap, and are left out: {words}"
  - "所示数量的数值系插值、平滑所得，或是表示缺失的负数，已剔除：{words}"
note_averaged:
  - "moving averages over a week, which may be centred, and so wait three days: {words}"
  - "以下序列是七日移动平均，可能以当日为中心，因此推迟三天使用：{words}"
note_paper_daily: ["the paper's protocol leaves out weekly values: {words}", "论文的方案不使用周度数据：{words}"]
note_seams:
  - "the scale changes at so many seams between downloads, and no value is compared across one: {words}"
  - "各次下载之间有所示数量的接缝，其两侧的刻度不同，不作比较：{words}"
note_sparse: ["over 30% of the values are zero: {words}", "超过 30% 的数值为零：{words}"]
note_gaps: ["known on only this share of the periods: {words}", "仅在所示比例的期数有数据：{words}"]
note_unusable: ["too short, empty or constant to be used: {words}", "过短、为空或数值不变，无法使用：{words}"]
note_none_pass:
  - "{set}: no word passes the screen |r| > {r}, so lstm:{set} is lstm:none"
  - "{set}：没有词通过 |r| > {r} 的筛选，因此其预测与不用关键词时相同"
note_filled:
  - "the last known volume stands in on so many trading days: {words}"
  - "在所示数量的交易日以最近的已知搜索量代替：{words}"

demo:
  - "This demonstration says nothing about any real market. Its data are synthetic and its posts model-written, and a signal was planted in the mentions of {planted}."
  - "这只是演示，与任何真实市场无关。数据均为合成，帖子由模型撰写，“{planted}”的提及量中预先植入了信号。"

# The page of causes
causes_title: [Causes and effects, 原因与结果]
causes_found:
  - "Pairs of a cause and an effect: {pairs:,}. Distinct sentences read: {sentences:,}."
  - "在 {sentences:,} 个不同的句子中找到 {pairs:,} 对因果。"
causes_only: ["Only effects that mention {words} are listed.", "只列出提到 {words} 的结果。"]
causes_first: ["The first {shown:,} are shown, and causes.csv has all.", "此处显示前 {shown:,} 对，全部见 causes.csv。"]
causes_caveat:
  - "These are a model's readings of what the text claims, and no evidence that the claim is true. A sentence may deny or doubt its pair, so read it. The confidence is that of the least certain span, in the surest sentence."
  - "这些是模型对文本说法的解读，不能证明说法属实。句子也可能否定或怀疑这对因果，请阅读原句。置信度取自最有把握的句子中最不确定的片段。"
cause: [Cause, 原因]
effect: [Effect, 结果]
sentences: [Sentences, 句数]
confidence: [Confidence, 置信度]
examples: [Examples, 例句]
cause_noun: [cause's noun, 原因中的名词]
cause_predicate: [cause's predicate, 原因中的谓语或状态]
trigger: [trigger, 触发词]
effect_noun: [effect's noun, 结果中的名词]
effect_predicate: [effect's predicate, 结果中的谓语或状态]
