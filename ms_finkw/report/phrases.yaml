# Each phrase in English, then in Chinese.

close: [the close, 收盘价]
volatility: [volatility, 波动率]
volume: [trading volume, 成交量]

test_days: ["{count:,} test days", " {count:,} 个测试日"]
test_weeks: ["{count:,} test weeks", " {count:,} 个测试周"]
test_months: ["{count:,} test months", " {count:,} 个测试月"]
day: [day, 交易日]
week: [week, 周]
month: [month, 月]
ahead: ["{target} {count} {period}s ahead", "未来 {count} 期（{period}）的{target}"]
pooled_words: ["a pooled index, led by {words},", "合成指数（以 {words} 为主）"]
set_described: ["the set {name} ({tested} of {total} words tested)", "词表 {name}（{total} 个词中检验了 {tested} 个）"]
verdict_helps:
  - "Keywords help to forecast {target}: on {periods}, {words} from {set} cut the squared error by {gain} ({name}), which is more than chance explains."
  - "关键词有助于预测{target}：在{periods}中，{set}里的 {words} 使均方误差下降 {gain}（{name}），超出了偶然所能解释的范围。"
verdict_last_value_is_better:
  - "No evidence that {set} helps to forecast {target}: on {periods} it cut its model's squared error by {gain} ({name}), which is more than chance explains, but simply repeating the last value (last_value) was better still."
  - "没有证据表明{set}有助于预测{target}：在{periods}中，它使模型的均方误差下降 {gain}（{name}），超出了偶然的范围，但仍不如直接沿用上一期的值（last_value）。"
verdict_below_the_floor:
  - "The gain from {set} in forecasting {target} is negligible: on {periods} it cut the squared error by {gain} ({name}), which is more than chance explains but below the floor of {floor}."
  - "{set}对预测{target}的增益可以忽略：在{periods}中，它使均方误差下降 {gain}（{name}），虽超出偶然的范围，但低于 {floor} 的下限。"
verdict_no_lower_error:
  - "No evidence that {set} helps to forecast {target}: on {periods} it was related to the errors by more than chance explains, but it did not lower them ({name}, a gain of {gain})."
  - "没有证据表明{set}有助于预测{target}：在{periods}中，它与误差的关系超出了偶然的范围，但并未降低误差（{name}，增益 {gain}）。"
verdict_used_too_seldom:
  - "It is too early to say whether {set} helps to forecast {target}: its keywords were used on fewer than {fewest} of the {periods} ({name})."
  - "尚不能判断{set}是否有助于预测{target}：在{periods}中，用到其关键词的不足 {fewest} 期（{name}）。"
verdict_could_be_chance:
  - "No evidence that {set} helps to forecast {target} on these {periods}, which would probably have shown a keyword that cut the squared error by {smallest} or more."
  - "在这{periods}中，没有证据表明{set}有助于预测{target}；若某个关键词能使均方误差下降 {smallest} 或以上，这些数据多半能够发现。"
verdict_could_be_chance_plain:
  - "No evidence that {set} helps to forecast {target} on these {periods}: it did not beat both the last value and the model without keywords by more than chance explains."
  - "在这{periods}中，没有证据表明{set}有助于预测{target}：它没有显著优于上一期的值和不含关键词的模型。"
verdict_none_passes_the_screen:
  - "No evidence that {set} helps to forecast {target}: none of its words passes the paper's screen, so none was used on these {periods}."
  - "没有证据表明{set}有助于预测{target}：其中没有词通过论文的筛选，因此这{periods}没有用到任何关键词。"
verdict_too_few_periods:
  - "These {periods} are too few to say whether {set} helps to forecast {target}; at least {fewest} are needed."
  - "这{periods}太少，无法判断{set}是否有助于预测{target}；至少需要 {fewest} 期。"
verdict_no_usable_series:
  - "Not tested: {set} has no search series that could be used, so these {periods} say nothing about whether it helps to forecast {target}."
  - "未检验：{set}没有可用的搜索序列，这{periods}无法说明它是否有助于预测{target}。"
verdict_no_search:
  - "Not tested: there is no search series to use, so these {periods} only show how well the market's own past forecasts {target}."
  - "未检验：没有可用的搜索序列，这{periods}只反映市场自身的历史对{target}的预测效果。"
verdict_other: ["For {set}: {verdict}.", "{set}：{verdict}。"]
negligible: [negligible, 可忽略]
not tested: [not tested, 未检验]
helps: [helps, 有帮助]
no evidence: [no evidence, 无证据]
better: [better, 更优]

# What became of a series
passes: [passes, 通过]
weak: [too weak, 相关性不足]
constant: [never changes, 数值不变]
little_known: ["known on only {percent}% of the training days", "仅 {percent}% 的训练日有数据"]
chosen: ["chosen in {times} of {refits} fits", "{refits} 次拟合中入选 {times} 次"]
unusable: [too little to judge, 数据不足]
level: [level, 水平]
change: [change, 变化]
pooled: [pooled, 合成指数]

# Notes on the inputs
note_no_series: ["{set}: no series for {count} of {total}: {words}", "{set}：{total} 个词中有 {count} 个没有搜索量：{words}"]
note_no_target: ["{count} periods have no target, and are left out: {days}", "{count} 期没有目标值，已剔除：{days}"]
note_from_returns:
  - the prices have no range from low to high, so volatility is log(|return| + 0.001)
  - 价格数据没有最高价与最低价，波动率改用 log(|收益率| + 0.001)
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
  - "{set}：没有词通过 |r| > {r} 的筛选，因此 lstm:{set} 即 lstm:none"
note_filled:
  - "the last known volume stands in on so many trading days: {words}"
  - "在所示数量的交易日以最近的已知搜索量代替：{words}"

# The report
demo:
  - "This is a demonstration, and says nothing about any real market. The seeds are the paper's, model-translated. The posts, prices and search volumes are synthetic, and the posts are drawn from a model-written glossary. Mentions of {planted} were planted to lead the return at lag {lead}, searches for {echoes} only echo the market, and the rest are noise."
  - "这只是演示，与任何真实市场无关。种子词来自论文，由模型翻译；帖子、价格与搜索量均为合成数据，帖子取自模型撰写的词条。{planted} 的提及量被设定为领先收益率 {lead} 个交易日，{echoes} 的搜索量只是跟随市场，其余均为噪声。"
title:
  - Do search keywords help the forecast?
  - 搜索关键词有助于预测吗？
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
sources:
  - "Of the series, {mentions} are mentions in dated text and {searches} are search volumes."
  - "所用序列中，{mentions} 个是带日期文本中的提及量，{searches} 个是搜索量。"
source: [Source, 来源]
mentions: [mentions, 提及量]
searches: [searches, 搜索量]
unit_close: [index points, 点]
unit_volatility: [log of the log range, 对数振幅的对数]
unit_volume: [log volume, 对数成交量]
h_actual: [Forecast against actual, 预测值与实际值]
actual: [actual, 实际值]
interval: ["{level} interval", "{level} 区间"]
about_actual:
  - Click a name to show or hide it, and drag to zoom.
  - 点击图例可显示或隐藏曲线，拖动可缩放。
h_gain: [Cumulative gain from keywords, 关键词带来的累计增益]
about_gain:
  - The squared error saved so far against the same model without keywords, as a share of that model's total. A real effect climbs steadily; a lucky one climbs in a few jumps.
  - 相对于不含关键词的同一模型，累计减少的平方误差占该模型总误差的比例。真实的效应稳步上升，偶然的效应只靠少数几次跳升。
no_gain:
  - No keyword was used, so each forecast is that of its model without keywords.
  - 没有关键词入选，各预测均与不含关键词的同一模型相同。
h_errors: [Errors and tests, 误差与检验]
forecast: [Forecast, 预测]
rmse: [RMSE, 均方根误差]
single_fits: [Single fits, 单次拟合]
gain: [Gain, 增益]
hit_rate: [Direction, 方向命中率]
coverage: [Coverage, 区间覆盖率]
test_p: [Test p, 检验 p]
placebo_p: [Placebo p, 安慰剂 p]
p_value: [Final p, 最终 p]
verdict: [Verdict, 结论]
smallest_gain: [Detectable, 可检出的增益]
about_errors:
  - "last_value repeats the {period} before, MODEL:none sees the market only, and MODEL:all may use every series. Gain is the share of MODEL:none's squared error that is saved. Direction is how often the move from the {period} before had the right sign. Coverage is how often the {level} interval held the actual value."
  - "last_value 沿用上一期（{period}）的值，MODEL:none 只用市场数据，MODEL:all 可用全部搜索序列。增益是相对 MODEL:none 减少的均方误差比例；方向命中率是涨跌方向正确的比例；区间覆盖率是 {level} 区间包含实际值的比例。"
tests_walk-forward:
  - "The test is Clark and West's for nested models, with Newey-West errors. The placebo repeats the selection, the fits and the test on series that are moved in time. The final p is the larger of the placebo's and the test's after Holm's correction. To help, a set needs a final p below 0.05, a lower error than both baselines, a gain of at least {floor}, and {fewest} test periods. A keyword with the detectable gain would be found about four times in five."
  - "检验采用适用于嵌套模型的 Clark-West 检验及 Newey-West 标准误。安慰剂检验把搜索序列在时间上平移后，重复选词、拟合与检验。最终 p 取安慰剂 p 与经 Holm 校正的检验 p 中的较大者。判定“有帮助”须最终 p 小于 0.05，误差低于两个基准，增益不低于 {floor}，且测试期不少于 {fewest} 期。增益达到“可检出的增益”的关键词，约有八成把握被发现。"
tests_paper:
  - "The test p is the larger of two one-sided Diebold-Mariano tests, against last_value and against lstm:none. The final p is corrected by Holm's method. To help, a set also needs a gain of at least {floor}, and {fewest} test periods."
  - "检验 p 取相对 last_value 与 lstm:none 的两个单侧 Diebold-Mariano 检验中的较大者，最终 p 经 Holm 校正。判定“有帮助”还须增益不低于 {floor}，且测试期不少于 {fewest} 期。"
several_markets:
  - "The final p is corrected for the tests on all {markets} markets of this run."
  - "最终 p 已针对本次运行全部 {markets} 个市场的检验作了校正。"
h_worth: [What it is worth, 经济价值]
sharpe: [Sharpe ratio, 夏普比率]
sharpe_without: [Without keywords, 不含关键词]
difference: [Difference, 差值]
interval_90: [90% interval, 90% 区间]
gain_a_day_later: [Gain a day later, 晚一天发布时的增益]
timing:
  - The strategy is in the market when a rise is forecast, and in cash otherwise.
  - 策略在预测上涨时持有，否则空仓。
volatility targeting:
  - The strategy holds less when more risk is forecast, and at most one and a half times its capital.
  - 策略在预测风险升高时减仓，仓位最高为本金的 1.5 倍。
about_worth:
  - "It pays {cost} on each trade. It trades at the close before the keywords of that evening are known, which nobody can, so this is the most that they could be worth. The last column is the gain if every value were published a day later, which makes a monthly value miss a whole period."
  - "每笔交易成本为 {cost}。策略按前一收盘价成交，而当晚的关键词数据那时尚未公布，因此这是其价值的上限。末列是所有数据晚一天发布时的增益；月度数据因此要晚一整期才能使用。"
h_years: [RMSE by year, 各年均方根误差]
h_sets: [Set against set, 词表之间的比较]
lower_error: [Lower error, 误差较低]
higher_error: [Higher error, 误差较高]
about_sets:
  - Two-sided Diebold-Mariano tests, corrected by Holm's method.
  - 双侧 Diebold-Mariano 检验，经 Holm 校正。
h_next: ["The next forecast, from {date}", "下一期预测（{date} 起）"]
value: [Value, 预测值]
about_next:
  - A conformal interval, from the forecast's own recent errors. Past the end of the prices, the date is that of the next period, which may begin with a holiday.
  - 共形区间由该预测自身近期的误差得出。若已超出价格数据，日期按下一期推算，可能恰逢休市。
h_drivers: [Which keywords helped, 哪些关键词起了作用]
keyword: [Keyword, 关键词]
lag: [Lag, 滞后期]
form: [Form, 形式]
times_chosen: [Chosen, 入选次数]
about_drivers:
  - Each keyword and lag that a fit chose. Its gain is how much the test's squared error would grow without it, with each period scaled by its expected variance; a negative one did harm. Level is abnormal attention, and change is its move since the period before. Pooled is a word's part in the indexes that pool the whole set.
  - 各次拟合选中的关键词与滞后期。增益指去掉该项后测试期平方误差的增幅（各期按预期方差加权），为负表示有害。“水平”指异常关注度，“变化”指其较上一期的变动，“合成指数”指该词在整个词表的合成指数中的贡献。
h_lags: [Keywords by lag, 关键词与滞后期]
lags_walk-forward:
  - Each series' correlation with the target in the last training window, after all that the market's own past explains is taken out of both. The strongest are shown. These are in-sample figures, and no evidence by themselves.
  - 在最后一个训练窗口中，剔除市场自身历史所能解释的部分后，各序列与目标的相关系数。图中只列最强的若干个。这些是样本内数值，本身不构成证据。
lags_paper:
  - Each series' correlation with the close on the training days. Passing proves little, as two unrelated series that both trend often correlate this strongly.
  - 训练期内各序列与收盘价的相关系数。通过筛选说明不了多少问题：两个互不相关但都有趋势的序列，常有这么高的相关性。
lag_axis: ["lag in {period}s", "滞后（{period}）"]
h_series: [The series, 各序列]
sets: [Sets, 词表]
known: [Known, 有数据的比例]
result: [Result, 结果]
about_sorting: [Click a column's name to sort by it., 点击列名可排序。]
h_generated: [Generated keywords, 生成的关键词]
about_generated: [A word below the top is listed if it has a series., 排名靠后但有搜索序列的词也一并列出。]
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
similarity: [Similarity, 相似度]
importance: [Importance, 重要性]
count: [Count, 词频]
why: [Reasons and context, 理由与上下文]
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
has_series: [Series, 序列]
"yes": ["yes", 有]
context: [Context, 上下文]
h_notes: [What was left out of the inputs, 输入中被剔除的内容]
nothing: [Nothing., 无。]
h_repeat: [To repeat this run, 复现所需信息]
settings: [Settings, 设置]
expansion: [Expansion, 关键词扩展]
versions: [Versions, 版本]
input: [Input, 输入]
r: [r, r]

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
