# The Chinese for what the readers of files and seeds log, by its English. It is model-written.

"prices: left out {count} rows {why}: {days}": "行情：剔除了 {count} 行{why}的数据：{days}"
without a close: 没有收盘价
without a close above zero: 收盘价缺失或不为正
at weekends: 落在周末
that only repeat the last close: 仅重复前一收盘价
that only repeat a weekly close: 仅重复周收盘价
"prices: forecasts leave out the last row, {day}, as unfinished: {why}": "行情：最后一行（{day}）尚未收盘，未用于预测：{why}"
it is today's: 它是当天的数据
its time is not that of the others: 其时间与其他各行不同
its month is not whole: 当月尚未结束
its week is not whole: 当周尚未结束
its volume is far below those before it: 其成交量远低于此前
"prices: converted {count} volumes that are in another unit, such as 手 for 股: {days}": "行情：{count} 个成交量的单位不同（如手与股），已换算：{days}"
"prices: {count} jumps look like splits or bonus issues, and have no target; adjusted prices would mend them: {days}": "行情：{count} 处跳空疑似拆股或送转，这些日期不作预测；改用复权价即可避免：{days}"
"prices: no column is named close, and the values suggest {columns}": "行情：没有名为收盘价的列，已按数值判定：{columns}"
"close={name}": 收盘价为 {name}
"high={name}": 最高价为 {name}
"low={name}": 最低价为 {name}
"volume={name}": 成交量为 {name}
"{path}: {why}; the high is left out": "{path}：最高价一列无法确定或读取，已剔除"
"{path}: {why}; the low is left out": "{path}：最低价一列无法确定或读取，已剔除"
"{path}: {why}; the volume is left out": "{path}：成交量一列无法确定或读取，已剔除"
"{path}: {why}; the adjusted is left out": "{path}：复权价一列无法读取，已剔除"
"{path}: {why}; the factor is left out": "{path}：复权因子一列无法读取，已剔除"
prices: 行情
"{path}: left out rows without a date, on line {lines}": "{path}：剔除了没有日期的行，行号为 {lines}"

"search: each value counts for the day after its stamp, which may begin a day in another zone than {zone}; if the market is elsewhere, give --timezone": "搜索量：时间戳可能是 {zone} 以外时区的一天之始，因此每个值都计入次日；若市场在别处，请用 --timezone 指明"
"search: left out the unfinished period of {days}": "搜索量：剔除了尚未结束的一期：{days}"
"search: left out columns of market data: {names}": "搜索量：剔除了属于行情数据的列：{names}"
"search: each {name} has a series of its own": "搜索量：按“{name}”一列分成了不同的序列"
"search: another column {name} has other values, and is numbered": "搜索量：另有一列“{name}”数值不同，已加编号区分"
"{path}: left out the column {name}, which has dates": "{path}：“{name}”一列是日期，已剔除"
"{path}: left out the column {name}, which has no numbers": "{path}：“{name}”一列没有数值，已剔除"
"skipped {names} (not a table)": "跳过了不是表格的文件：{names}"

"skipped {count} files in all; `finkw inspect` names each": "共跳过 {count} 个文件，可用 `finkw inspect` 逐一查看"
"skipped {path}: {why}": "跳过了无法读取的 {path}，原因可用 `finkw inspect` 查看"
"left out the sheets that hold no text: {names}": "剔除了没有文本的工作表：{names}"
"left out {count} documents that have no date": "剔除了 {count} 篇没有日期的文档"
most days have one document, so a share is 0 or 1; a text file is one document: 多数日期只有一篇文档，提及比例非 0 即 1；一个文本文件算作一篇文档
no mentions are tested, since the text is not from the searches' days: 文本与搜索量的日期不重合，因此没有检验提及量
"{word} (mentions)": "{word}（提及量）"

"left out what stands beside the words, such as {others} for {word}": "剔除了词旁的附加内容，如“{word}”旁的 {others}"
"{word} is taken as a word; if it is a title, put # before it": "“{word}”已当作一个词；如果它是标题，请在前面加上 #"
"left out {count} entries that are too long: {words}": "剔除了 {count} 个过长的词条：{words}"
"left out the lines above the header {name}: {lines}": "剔除了表头“{name}”上方的内容：{lines}"
"seeds that are not in the corpus: {words}": "语料中没有出现的种子词：{words}"
"seeds that are not in the text from before {day}: {words}": "{day} 之前的文本中没有出现的种子词：{words}"
"seeds that are not in the {graph}: {words}": "已保存的词图中没有的种子词：{words}"
"seeds left out, as the encoder knows none of their characters: {words}": "模型不认识其中任何字符，已剔除的种子词：{words}"
"seeds with a character that the encoder does not know: {words}": "含有模型不认识的字符的种子词：{words}"
"seeds with too little text to go on: {words}": "相关文本过少的种子词：{words}"
"{word} (1 passage)": "{word}（1 段）"
"{word} ({count} passages)": "{word}（{count} 段）"
"{word} (one document)": "{word}（仅 1 篇文档）"

seeds: 种子词
generated: 生成词
all: 全部词
prices, as read: 读入后的行情
search, as read: 读入后的搜索量
built-in (one-pass, trained on CSL): 内置打分器（单遍式，在 CSL 上训练）
"{path} (one-pass)": "{path}（单遍式）"
"{path} (pair)": "{path}（句对式）"
"{family}, fine-tuned from {model}": "{family}，由 {model} 微调而来"
A synthetic index: 合成的指数

# As 0.1.0 worded them
"{count} days have no target, and are left out: {days}": "{count} 个交易日没有目标值，已剔除：{days}"
"weekly from the date shown, and used only once each week has ended: {words}": "自所示日期起为周度数据，每周结束后才使用：{words}"
"known on only this share of the days: {words}": "仅在所示比例的交易日有数据：{words}"
"chosen in {times} of {refits} fits": "{refits} 次拟合中单独入选 {times} 次"
"zero on over 30% of their days: {words}": "超过 30% 的数值为零：{words}"
the prices are weekly, so each day and lag here is a week: 行情为周度数据，此处的“日”与滞后期均指一周
"the prices after {day} are left out, as the search volumes end there": "搜索量止于 {day}，其后的行情未使用"
"negative volumes are taken as gaps: {words}": "负的搜索量按缺失处理：{words}"
