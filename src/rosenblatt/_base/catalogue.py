"""What traces, the playground and separability say, in English and in Chinese.

A message is filled by `str.format`. A whole number whose field is named in `NOUNS` comes with its
noun, as in "3 updates". The Chinese terms are those of Li Hang's book and of Haykin's translation.
"""

from typing import Any

from .errors import InputError
from .text import Option

LANGUAGES = ("en", "zh")

# The singular, the plural and the Chinese.
NOUNS = {
    "updates": ("update", "updates", "次更新"),
    "errors": ("error", "errors", "个误分类点"),
    "rows": ("row", "rows", "个样本"),
    "features": ("feature", "features", "个特征"),
}

MESSAGES = {
    # The table of a trace
    "update": ("update", "迭代次数"),
    "row": ("row", "样本"),
    "visit": ("visit", "序号"),
    "epoch": ("epoch", "轮次"),
    "score": ("score", "得分"),
    "class": ("class", "类别"),
    "prediction": ("prediction", "预测"),
    "updated": ("updated", "是否更新"),
    "yes": ("yes", "是"),
    "no": ("no", "否"),
    "loss": ("loss", "损失"),
    "errors": ("errors", "误分类点数"),
    "remaining": ("to correct", "待修正"),
    "pocket_coef": ("pocket w", "口袋 w"),
    "pocket_intercept": ("pocket b", "口袋 b"),
    "pocket_errors": ("record", "最少误分类数"),
    # How it ended
    "converged": ("Converged after {updates}.", "经过 {updates}后收敛。"),
    "solved": ("Solved in {updates}.", "经过 {updates}，全部样本分类正确。"),
    "cycle": (
        "Caught in a cycle of {updates}: the weights repeat, so it can never converge.",
        "陷入循环：权值每 {updates}重复一遍，永远不会收敛。",
    ),
    "order": (
        "The given order made {updates}, and leaves {rows} to correct.",
        "按给定顺序进行了 {updates}，还有 {rows}待修正。",
    ),
    "max_steps": (
        "Cut short after {updates}, with {rows} to correct.",
        "在 {updates}后截断，还有 {rows}待修正。",
    ),
    "max_updates": (
        "Stopped at the limit of {updates}, with {rows} to correct.",
        "达到上限 {updates}，还有 {rows}待修正。",
    ),
    "max_iter": (
        "Did not converge: after all its epochs and {updates}, it has {rows} to correct.",
        "未收敛：跑完全部轮次、{updates}后，还有 {rows}待修正。",
    ),
    "tol": (
        "Did not converge: progress stopped after {updates}, with {rows} to correct.",
        "未收敛：{updates}后不再有进展，还有 {rows}待修正。",
    ),
    "budget": (
        "Finished its epochs after {updates}; the last weights make {errors}.",
        "跑完全部轮次，共 {updates}；最后的权值有 {errors}。",
    ),
    "pocket": (
        "After {updates}, the pocket holds w = {w}, b = {b}, with {errors}.",
        "经过 {updates}，口袋里是 w = {w}，b = {b}，有 {errors}。",
    ),
    "pockets": (
        "After {updates}, the classes' pockets make {errors} in all.",
        "经过 {updates}，各类别的口袋共有 {errors}。",
    ),
    "mean": (
        "The mean of the weights is w = {w}, b = {b}, with {errors}.",
        "权值的平均是 w = {w}，b = {b}，有 {errors}。",
    ),
    "signs": (
        "Class {positive} is +1, and {negative} is -1.",
        "类别 {positive} 记为 +1，{negative} 记为 -1。",
    ),
    "planes": ("w and b have a row for each of {classes}.", "w 和 b 的各行依次对应 {classes}。"),
    "in_floats": ("It ran in floats, because {reason}.", "本次按浮点数计算，因为{reason}。"),
    "tanh": ("tanh has no exact values", " tanh 的值无法精确表示"),
    "sigmoid": ("the sigmoid has no exact values", " sigmoid 函数的值无法精确表示"),
    "rbf": ("the RBF kernel has no exact values", "高斯核的值无法精确表示"),
    "normalized": ("normalising takes a square root", "归一化需要开平方"),
    "function": ("its kernel is a function", "核是自定义函数"),
    "early_stopping": ("it sets rows aside", "它留出了验证样本"),
    "scaled": ("standardising takes a square root", "标准化需要开平方"),
    "too_large": ("the data is too large for fractions", "数据太大，不适合用分数计算"),
    "too_long": ("its fractions grew too long", "分数的位数增长得太多"),
    "rounding": (
        "The score of {row} came within rounding of its threshold, so on paper the run may "
        "differ. Use decimals=True for exact arithmetic.",
        "{row} 的得分与阈值之差在舍入误差之内，手算的结果可能不同。精确计算请用 decimals=True。",
    ),
    # The player and the animation
    "title": ("{algorithm} on {name}, update by update", "{name} 上的{algorithm}：逐次更新"),
    "primal": ("The primal perceptron", "感知机原始形式"),
    "dual": ("The dual perceptron", "感知机对偶形式"),
    "pocket_algorithm": ("The pocket algorithm", "口袋算法"),
    "averaged": ("The averaged perceptron", "平均感知机"),
    "voted": ("The voted perceptron", "投票感知机"),
    "kernel": ("The kernel perceptron", "核感知机"),
    "error-correction": ("Error-correction learning", "误差修正学习"),
    "start": ("Start: {left}", "初始：{left}"),
    "step": (
        "Update {number} of {total} leaves {left}",
        "第 {number} 次更新（共 {total} 次）后：{left}",
    ),
    "left": ("{rows} to correct", "{rows}待修正"),
    "left_errors": ("{errors}", "{errors}"),
    "in_pocket": (" (pocket: {record})", "（口袋：{record}）"),
    "scored": (
        "Row {row} = {x} has y = {y}, and scored {score}",
        "样本 {row} = {x}，y = {y}，得分 {score}",
    ),
    "penalty": ("penalty", "惩罚项"),
    "no_line": (
        "There is no line, because w = 0: every point has the same score.",
        "w = 0，各点得分相同，所以没有分离超平面。",
    ),
    "off_picture": (
        "The boundary is off the picture: all that is shown lies on its {side} side.",
        "分离超平面在图外，图中区域都在 {side} 一侧。",
    ),
    "line_off": (
        "The line is off the picture {arrow}, through {point}. All that is shown is {side}.",
        "分离超平面在图外 {arrow} 方向，经过 {point}。图中区域都是 {side}。",
    ),
    "pocket_off": (
        "The pocket's line is off the picture {arrow}, through {point}.",
        "口袋里的超平面在图外 {arrow} 方向，经过 {point}。",
    ),
    "mean_off": (
        "The mean's line is off the picture {arrow}, through {point}.",
        "平均权值的超平面在图外 {arrow} 方向，经过 {point}。",
    ),
    "mean_flat": ("The mean has w = 0, and so no line.", "平均权值 w = 0，没有超平面。"),
    "about_mean": (
        "The mean is the average of w and b after every visit, whether or not it made an update. "
        "The averaged perceptron predicts with it, as it varies less than the latest weights.",
        "每检查一个样本（无论是否更新）就记下一次 w 和 b，再取平均。平均权值比最新的权值稳定，平均感知机用它来预测。",
    ),
    "try_random": (
        "In a fixed order the weights can repeat for ever. Try a random order.",
        "顺序固定时，权值可能一直循环。不妨改用随机顺序。",
    ),
    "time_ran_out": (
        "The time ran out. A longer --time-limit may settle it.",
        "时间已用完，加大 --time-limit 或许能得出结论。",
    ),
    "pocket_flat": ("The pocket has w = 0, and so no line.", "口袋里 w = 0，没有超平面。"),
    "batch": ("The batch perceptron", "批量感知机"),
    "batch_rows": ("The step sums η·y·x over {names}", "对 {names} 的 η·y·x 求和"),
    "was_wrong": ("was wrong", "误分类点"),
    "caused": ("caused the update", "引起更新的点"),
    "before": ("before", "更新前"),
    "after": ("after", "更新后"),
    "score_change": ("change in its score", "得分的变化"),
    "boundary": ("boundary", "分离超平面"),
    "pocket_line": ("pocket", "口袋"),
    "mean_line": ("mean", "平均"),
    "main_direction": ("main direction of the data", "数据的主方向"),
    "feature": ("feature {number}", "特征 {number}"),
    "thinned": ("Showing {shown} of the {updates}.", "共 {updates}，显示其中 {shown} 次。"),
    "sampled": ("A sample of {shown} of the {rows}.", "共 {rows}，抽取其中 {shown} 个。"),
    "play": ("Play", "播放"),
    "pause": ("Pause", "暂停"),
    "back": ("Back", "上一步"),
    "next": ("Next", "下一步"),
    "rewind": ("Rewind", "重来"),
    "stage": ("The rows and the boundary", "样本与分离超平面"),
    "keys": (
        "The ← and → keys step, and a click on a line goes to it.",
        "可用 ← 和 → 键单步查看，也可点击表中某一行。",
    ),
    "abridged": (
        "Long vectors are abridged: --style csv prints every entry.",
        "较长的向量已省略，--style csv 可输出全部分量。",
    ),
    "no_script": ("The picture needs JavaScript.", "显示图形需要启用 JavaScript。"),
    "made_by": ("Made by rosenblatt {version}.", "由 rosenblatt {version} 生成。"),
    # The playground
    "playground": ("Perceptron playground", "感知机实验台"),
    "points": ("Points", "样本"),
    "own_points": ("Your points", "自定义"),
    "textbook": ("Li Hang", "李航例题"),
    "and": ("AND", "与（AND）"),
    "or": ("OR", "或（OR）"),
    "xor": ("XOR", "异或（XOR）"),
    "narrow": ("A narrow margin", "间隔很小"),
    "noisy": ("Overlapping classes", "两类有重叠"),
    "ring": ("A ring", "圆环"),
    "empty": ("No points", "空白"),
    "algorithm": ("Algorithm", "算法"),
    "primal_form": ("Primal form", "原始形式"),
    "dual_form": ("Dual form", "对偶形式"),
    "pocket_form": ("Pocket", "口袋算法"),
    "averaged_form": ("Averaged", "平均感知机"),
    "kernel_form": ("Kernel (x·z + 1)²", "核 (x·z + 1)²"),
    "rate": ("Rate η", "学习率 η"),
    "start_at": ("Start w₁, w₂, b", "初值 w₁, w₂, b"),
    "visit_order": ("Order", "选点顺序"),
    "in_turn": ("In turn", "依次"),
    "at_random": ("At random", "随机"),
    "as_listed": ("As listed", "自行指定"),
    "listed_rows": ("Rows, such as 1,3,3", "样本序号，如 1,3,3"),
    "tool": ("A click or tap", "点击时"),
    "add_positive": ("Add +1", "添加 +1"),
    "add_negative": ("Add −1", "添加 −1"),
    "flip": ("Flip", "翻转类别"),
    "delete": ("Delete", "删除"),
    "download": ("Download CSV", "下载 CSV"),
    "fit_view": ("Fit the view", "缩放到全部样本"),
    "help": (
        "Drag a point to move it. On the picture, + and − add a point, [ and ] choose one for "
        "the arrow keys to move, Escape lets it go, F flips it and Delete removes it. The link "
        "holds all that is here.",
        "拖动可移动样本。焦点在图上时：+ 和 − 添加样本，[ 和 ] 选择样本后可用方向键移动，Esc 取消选择，F 翻转类别，"
        "Delete 删除。当前状态都保存在链接里。",
    ),
    "chosen_point": ("{row} = {x}, y = {y}", "{row} = {x}，y = {y}"),
    "need_points": ("Add some points.", "请先添加样本。"),
    "most_points": ("The playground takes at most {rows}.", "实验台最多容纳 {rows}。"),
    "bad_rate": (
        "η must be a positive number, such as 0.1 or 1/2.",
        "η 必须是正数，如 0.1 或 1/2。",
    ),
    "bad_point": (
        "Line {number} of the points must be two numbers and +1 or −1, such as 3, 1/2, +1. A fraction must have a finite decimal form.",
        "样本的第 {number} 行须是两个数加上 +1 或 −1，如 3, 1/2, +1；分数须能化为有限小数。",
    ),
    "typed_points": ("The points, one on a line", "样本，每行一个"),
    "as_repeated": ("As listed, repeated", "自行指定并循环"),
    "at_mistakes": ("A random mistake", "随机选误分类点"),
    "tie": ("At a score of 0", "得分为 0 时"),
    "tie_book": ("As in Li Hang", "同李航书"),
    "tie_update": ("Always update", "总是更新"),
    "tie_positive": ("Predict +1", "预测为 +1"),
    "tie_negative": ("Predict −1", "预测为 −1"),
    "undo": ("Undo", "撤销"),
    "copy_link": ("Copy link", "复制链接"),
    "copied": ("The link is copied.", "链接已复制。"),
    "not_copied": ("Copy the link from the address bar.", "请从地址栏复制链接。"),
    "same_table": (
        "With the downloaded points, this command gives the same updates:",
        "下载样本后，用这条命令可得到同样的更新：",
    ),
    "about_pocket": (
        "The pocket keeps the weights with the fewest errors so far, and the record is that count. "
        "A start at zero counts as wrong on every row. ★ marks a new record.",
        "口袋保存迄今误分类点最少的权值，这个点数就是最少误分类数。从零出发时按全部误分类计。★ 表示口袋有更新。",
    ),
    "about_gamma": (
        "γ differs from the margin, as its unit vector also holds b.",
        "γ 与几何间隔不同：求 γ 时 b 也计入单位向量的长度。",
    ),
    "from_start": (
        "That bound is for the given start, not for zero.",
        "该上界针对给定的初值，而非零初值。",
    ),
    "was_cut": ("The run was cut short, so it may need more.", "运行被截断，可能还需更多更新。"),
    "cut_short": ("Cut short.", "已截断。"),
    "bad_start": (
        "The start must be three numbers, such as 0, 0, 0.",
        "初值必须是三个数，如 0, 0, 0。",
    ),
    "bad_order": (
        "List rows from 1 to {count}, such as 1,2,1.",
        "样本序号须在 1 到 {count} 之间，如 1,2,1。",
    ),
    "bad_link": (
        "The link could not be read, so this is a fresh start.",
        "链接无法解析，已恢复初始状态。",
    ),
    "weight_space": ("w in weight space", "权值空间中的 w"),
    "one_class": ("There is only one class.", "只有一个类别。"),
    "against_bound": (
        "Novikoff's bound is {bound} updates (R = {radius}, γ = {gamma}), and this run "
        "made {made}.",
        "Novikoff 定理给出的上界是 {bound} 次更新（R = {radius}，γ = {gamma}），本次用了 {made} 次。",
    ),
    "margin_line": ("maximum margin", "最大间隔"),
    # Exercises, and marking them
    "sheets_title": ("Perceptron problems", "感知机习题"),
    "keys_title": ("Keys to the perceptron problems", "感知机习题答案"),
    "sheet_title": ("Problem {name}", "习题 {name}"),
    "key_title": ("Key to problem {name}", "习题 {name} 的答案"),
    "your_name": ("Name:", "姓名："),
    "task_primal": ("Run the primal form.", "用感知机的原始形式求解。"),
    "task_dual": (
        "Fill in the Gram matrix G, where G(i, j) = xi·xj. Then run the dual form, in which row i "
        "scores Σ αj·yj·G(j, i) + b. An update adds η to αi, and η·yi to b.",
        "先写出 Gram 矩阵 G，其中 G(i, j) = xi·xj，再用对偶形式求解。样本 i 的得分为 Σ αj·yj·G(j, i) + b；"
        "更新时 αi 加 η，b 加 η·yi。",
    ),
    "task_pocket": (
        "Run the pocket algorithm for {updates}. The record is the fewest errors so far, and starts "
        "at {record}. New weights enter the pocket if they make strictly fewer errors.",
        "用口袋算法进行 {updates}。最少误分类数的初值为 {record}，新权值的误分类点严格更少时才放入口袋。",
    ),
    "task_error-correction": (
        "Run the error-correction rule. The desired output d is the row's y, and the neuron gives "
        "φ(v) = ±1 for the score v. An update adds η·(d − φ(v))·x to w, and η·(d − φ(v)) to b.",
        "用误差修正规则求解。期望响应 d 即样本的 y，得分为 v 时神经元输出 φ(v) = ±1；"
        "更新时 w 加 η·(d − φ(v))·x，b 加 η·(d − φ(v))。",
    ),
    "task_start": ("Start from {start}, with η = {eta}.", "初值 {start}，学习率 η = {eta}。"),
    "task_origin": (
        "The line passes through the origin, so b stays 0.",
        "超平面过原点，b 始终为 0。",
    ),
    "task_in_turn": (
        "Take the rows in turn. After an update, go on with the next row.",
        "按顺序循环检查各样本，更新后从下一个样本继续。",
    ),
    "task_any_order": (
        "At each step, take any row that needs an update.",
        "每一步可任选一个需要更新的样本。",
    ),
    "task_stop": ("Stop when no row needs an update.", "没有样本需要更新时停止。"),
    "task_bound": (
        "Then find R, the margin γ of the best unit vector, and Novikoff's bound on the updates.",
        "再求 R、最优单位向量的间隔 γ，以及 Novikoff 定理给出的更新次数上界。",
    ),
    "about_radius": (
        "R is the greatest length of (x, 1): the 1 counts because b is learnt as the weight of a "
        "constant input.",
        "R 是 (x, 1) 的最大长度：b 相当于常数输入 1 的权值，所以这个 1 也要计入。",
    ),
    "one_of_many": (
        "This is the run that takes the rows in turn. Other orders are right too.",
        "这是按顺序选点的结果，其他顺序同样正确。",
    ),
    "gram": ("Gram matrix", "Gram 矩阵"),
    "task_tie_dual": (
        "Update when y times the score is ≤ 0. A score of 0 predicts +1.",
        "y 与得分的乘积 ≤ 0 时更新；得分为 0 时预测为 +1。",
    ),
    "task_tie_update": (
        "Update when y·(w·x + b) ≤ 0. A score of 0 predicts +1.",
        "当 y·(w·x + b) ≤ 0 时更新；得分为 0 时预测为 +1。",
    ),
    "task_tie_positive": (
        "Update when the prediction is wrong. A score of 0 predicts +1.",
        "预测错误时更新；得分为 0 时预测为 +1。",
    ),
    "task_tie_negative": (
        "Update when the prediction is wrong. A score of 0 predicts −1.",
        "预测错误时更新；得分为 0 时预测为 −1。",
    ),
    "task_table": ("Write one line for each update.", "每次更新写一行。"),
    "all_right": ("The answer is right, with {updates}.", "答案正确，共 {updates}。"),
    "first_wrong": (
        "Update {number} is the first that is wrong: {cause}.",
        "第 {number} 次更新首先出错：{cause}。",
    ),
    "should_be": (
        "It should be on {row}, and give {values}.",
        "应当用 {row} 更新，得到 {values}。",
    ),
    "follow_through": (
        "Later lines that follow rightly from the line before: {count} of {total}.",
        "其后 {total} 行中，有 {count} 行由上一行正确推出。",
    ),
    "wrong_cell": ("Look at the cell under {heading}.", "请检查 {heading} 一栏。"),
    "marked_all": (
        "Answers: {count}. Right: {right}. Unreadable: {unread}. Problems with no answer: {missing}.",
        "共 {count} 份答案：正确 {right} 份，无法读取 {unread} 份；另有 {missing} 道题无人提交。",
    ),
    "no_answer": ("No answer came.", "未提交答案。"),
    "answer_unnamed": (
        "Its name must hold the number of one problem, as 007-ann.csv does.",
        "文件名中须含有唯一的题号，如 007-张三.csv。",
    ),
    "answer_unopened": ("{reason}", "文件无法读取。请另存为 UTF-8 编码的 CSV 文件或 xlsx 工作簿。"),
    "answer_empty": ("it is empty.", "文件是空的。"),
    "answer_long": ("an answer may have at most {count} lines.", "答案最多 {count} 行。"),
    "answer_no_headings": (
        "its table needs headings, among {choices}.",
        "表格须有表头，可用的列名有 {choices}。",
    ),
    "answer_bad_heading": (
        "this problem has no {heading}. Its columns are {choices}.",
        "本题没有 {heading} 这一列，可用的列名有 {choices}。",
    ),
    "answer_twice": ("it has two columns for {heading}.", "{heading} 这一列出现了两次。"),
    "answer_line": ("line {number}: {reason}", "第 {number} 行：{reason}"),
    "answer_cells": (
        "it has {count} cells under {total} headings.",
        "该行有 {count} 格，而表头有 {total} 列。",
    ),
    "answer_row": ("{cell} is not a row, such as x3.", "{cell} 不是样本名，样本名应形如 x3。"),
    "answer_brackets": (
        "{cell} may mean a negative number. Drop the brackets.",
        "{cell} 可能表示负数，请去掉括号。",
    ),
    "answer_vector": ("{cell} must hold {count} numbers.", "{cell} 应含有 {count} 个数。"),
    "answer_number": (
        "{cell} is not a number, such as -2, 0.5 or 3/2.",
        "{cell} 不是数，数应形如 -2、0.5 或 3/2。",
    ),
    "cause_incomplete": (
        "it is incomplete, as it leaves out a weight that changed",
        "答案不完整，漏写了有变化的权值",
    ),
    "cause_unreadable": ("it cannot be read", "无法读取"),
    "cause_no_answer": ("no answer came", "未提交"),
    "cause_sign": ("it seems that a step has the wrong sign", "可能是弄错了符号"),
    "cause_bias": ("it seems that b was not updated", "可能是忘了更新 b"),
    "cause_eta": ("it seems that η was left out", "可能是漏乘了 η"),
    "cause_tie": (
        "it seems that a score of 0 was treated by another rule",
        "可能是对得分为 0 的处理不符合约定",
    ),
    "cause_no_update_needed": ("that row needed no update", "该样本不需要更新"),
    "cause_order": ("it passes over a row that needed an update", "跳过了需要更新的样本"),
    "cause_pocket": ("the pocket or its record is wrong", "口袋里的权值或最少误分类数有误"),
    "cause_arithmetic": ("it seems to be an error of arithmetic", "可能是计算错误"),
    "cause_unfinished": ("it is missing, and the run is not over", "缺少这一行，运行尚未结束"),
    "cause_too_many": ("the run was already over", "此前运行已经结束"),
    "cause_unknown": (
        "it differs from the key, and for this rule no cause is sought",
        "与答案不符（此规则不分析原因）",
    ),
    # Separability
    "separable": (
        "Separable: a rational hyperplane is strictly right on every row.",
        "线性可分：存在一个有理数超平面，把每个样本都严格分对。",
    ),
    "undecided": (
        "Undecided. So far it is proven that no hyperplane has a margin above {bound}.",
        "尚未判定。目前已证明：任何超平面的间隔都不超过 {bound}。",
    ),
    "inexact": (
        "No exact verdict: it is proven only that no hyperplane has a margin above {bound}.",
        "没有精确结论：只证明了任何超平面的间隔都不超过 {bound}。",
    ),
    "hulls_meet": (
        "Not separable: the classes' convex hulls meet, as {rows} show.",
        "线性不可分：两类的凸壳相交，有 {rows}为证。",
    ),
    "origin_meets": (
        "Not separable through the origin: a convex combination of y·x on {rows} is zero.",
        "过原点的超平面不可分：{rows}的 y·x 有一个凸组合为零。",
    ),
    "joint_separable": (
        "Jointly separable: rational weights give every row's own class the highest score.",
        "多类线性可分：存在一组有理数权值，使每个样本所属类别的得分严格最高。",
    ),
    "joint_meets": (
        "Not jointly separable: there are {rows} that no weights can all get right.",
        "多类线性不可分：没有权值能同时分对这 {rows}。",
    ),
    "all_classes": ("all classes jointly", "全部类别"),
    "inequality": (
        "A row is {positive} exactly when {inequality}.",
        "样本属于 {positive} 当且仅当 {inequality}。",
    ),
    "own_margin": ("The proof's own margin is {margin}.", "证明所用超平面的间隔是 {margin}。"),
    "within_precision": (
        "That margin is within the precision of the numbers, so it may be only rounding noise.",
        "这个间隔在数据的精度之内，可能只是舍入误差。",
    ),
    "chance": (
        "If the rows are independent, random labels would be separable with a chance of up to {chance}.",
        "若样本相互独立，随机标记也有至多 {chance} 的概率线性可分。",
    ),
    "permuted": (
        "Of {count} random relabellings, {chance} are separable.",
        "随机重排标签 {count} 次，其中 {chance} 线性可分。",
    ),
    "complete": (
        "Complete separation: a hyperplane predicts every row perfectly, so logistic regression "
        "has no finite estimate.",
        "完全分离：有超平面能完美预测每个样本，逻辑斯谛回归没有有限的估计。",
    ),
    "quasi-complete": (
        "Quasi-complete separation: a hyperplane predicts {rows} perfectly and passes through the "
        "others, so logistic regression has no finite estimate.",
        "拟完全分离：有超平面能完美预测 {rows}，并穿过其余样本，逻辑斯谛回归没有有限的估计。",
    ),
    "overlap": (
        "Overlap: no row can be predicted perfectly, so logistic regression has a finite estimate.",
        "两类重叠：没有样本能被完美预测，逻辑斯谛回归有有限的估计。",
    ),
    "kind_unknown": (
        "Undecided: neither separation nor overlap was proven within the limits of time and size.",
        "尚未判定：在时间和规模的限制内，分离与重叠都未能证明。",
    ),
    "direction": ("The direction is {direction}.", "该方向是 {direction}。"),
    "perfect": ("The {unit}s that it predicts perfectly: {lines}.", "被完美预测的行：{lines}。"),
    "fewest_none": (
        "The fewest errors are 0: a hyperplane is right on every row.",
        "最少误分类点数是 0：有超平面分对全部样本。",
    ),
    "fewest_proven": (
        "The fewest errors are {count}: a hyperplane is right on all the other rows, and none "
        "does better.",
        "最少误分类点数是 {count}：有超平面分对其余全部样本，且已证明不能更少。",
    ),
    "fewest_found": (
        "The fewest errors found are {count}. It is proven only that no hyperplane makes fewer "
        "than {bound}.",
        "找到的最少误分类点数是 {count}。目前只证明了不能少于 {bound}。",
    ),
    "removed": ("The {unit}s to remove: {lines}.", "应去掉的行：{lines}。"),
    "rest_inequality": (
        "On the others, a row is {positive} exactly when {inequality}.",
        "其余样本属于 {positive} 当且仅当 {inequality}。",
    ),
    "marked": ("listed below", "下表中的样本"),
    "first_rows": ("The first {count} of the {rows}.", "共 {rows}，列出前 {count} 个。"),
    "widest": ("The maximum margin is {margin}.", "最大几何间隔是 {margin}。"),
    "novikoff": (
        "From zero, the perceptron makes at most {bound} updates (R = {radius}, γ = {gamma}).",
        "从零出发，感知机至多更新 {bound} 次（R = {radius}，γ = {gamma}）。",
    ),
    "conflict": ("The {unit}s that conflict: {lines}.", "互相矛盾的行：{lines}。"),
    "closest": ("The {unit}s that come closest: {lines}.", "最接近的行：{lines}。"),
    "and_more": (
        " and {count} more (the JSON has them all)",
        " 等，另有 {count} 行（JSON 中有全部）",
    ),
    "against": ("{positive} against {negative}", "{positive} 对 {negative}"),
    "the_rest": ("the rest", "其余各类"),
    "question": ("Is {name} linearly separable?", "{name} 线性可分吗？"),
    "classes_apart": (
        "{count} of {total} classes can be separated from the rest by a hyperplane.",
        "{total} 个类别中，有 {count} 个能用超平面与其余各类分开。",
    ),
    "pairs_apart": (
        "{count} of {total} pairs of classes can be separated by a hyperplane.",
        "{total} 对类别中，有 {count} 对能用超平面分开。",
    ),
    "proven_none": (
        "For {count} it is proven that none exists.",
        "已证明其中 {count} 个不存在这样的超平面。",
    ),
    "no_verdicts": ("For {count} there is no exact verdict.", "有 {count} 个没有精确结论。"),
    "data_size": ("The data has {rows} and {features}.", "数据共 {rows}、{features}。"),
    "through_origin": ("Hyperplanes must pass through the origin.", "超平面必须过原点。"),
    "projection": (
        "A picture is a projection on two directions: it keeps the margin, or the point where the "
        "hulls meet, but may exaggerate their overlap.",
        "图是在两个方向上的投影：间隔和凸壳的交点不失真，但重叠可能被夸大。",
    ),
    "some_drawn": (
        "{count} of the {total} questions are drawn.",
        "{total} 个问题中画出了 {count} 个。",
    ),
    "every_question": ("Every question", "全部问题"),
    "classes": ("classes", "类别"),
    "verdict": ("verdict", "结论"),
    "line": ("line", "行"),
    "short_separable": ("Separable", "线性可分"),
    "short_widest": (
        "Separable: the maximum margin is {margin}",
        "线性可分：最大几何间隔是 {margin}",
    ),
    "short_meet": ("Not separable: the convex hulls meet", "线性不可分：凸壳相交"),
    "short_origin": ("Not separable through the origin", "过原点的超平面不可分"),
    "short_inexact": ("No exact verdict", "没有精确结论"),
    "support_vector": ("support vector", "支持向量"),
    "witness": ("witness", "互相矛盾的样本"),
    "hyperplane": ("hyperplane", "分离超平面"),
    "margin": ("margin", "间隔边界"),
    "origin": ("origin", "原点"),
    "both_hulls": ("in both hulls", "凸壳的公共点"),
    "other_direction": ("main remaining direction", "其余方向中的主方向"),
    "between_means": ("direction between the class means", "两类均值连线的方向"),
    "across_w": ("main direction at right angles to w", "垂直于 w 的主方向"),
    "distance": ("signed distance to the hyperplane", "到超平面的带符号距离"),
    "verified": ("Verified: {claim}", "验证通过：{claim}"),
    "not_verified": ("NOT verified: {claim}", "验证未通过：{claim}"),
}


class Language:
    """The messages in one language. Call it with a message's key and the values of its fields."""

    def __init__(self, name: str = "en") -> None:
        if name not in LANGUAGES:
            raise InputError(
                f"{Option('lang')} must be {' or '.join(LANGUAGES)}, not {name!r}.", "lang"
            )
        self.name = name
        self._index = LANGUAGES.index(name)  # in each pair of `MESSAGES`
        self.space = "" if name == "zh" else " "  # between two sentences

    def __call__(self, key: str, /, **values: Any) -> str:
        for name in values.keys() & NOUNS.keys():
            count = values[name]
            singular, plural = self._nouns(name)
            values[name] = f"{count:,} {singular if count == 1 else plural}"
        return MESSAGES[key][self._index].format(**values)

    def _nouns(self, name: str) -> tuple[str, str]:
        """The noun's singular and plural, which in Chinese are the same."""
        singular, plural, chinese = NOUNS[name]
        return (chinese, chinese) if self.name == "zh" else (singular, plural)

    def for_script(self) -> dict[str, Any]:
        """All that a page's JavaScript needs to fill in the same messages."""
        messages = {key: texts[self._index] for key, texts in MESSAGES.items()}
        nouns = {name: self._nouns(name) for name in NOUNS}
        return {"messages": messages, "nouns": nouns, "space": self.space}


ENGLISH = Language()
