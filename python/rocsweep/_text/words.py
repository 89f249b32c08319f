"""The words of results, charts and the HTML page, in each language."""

# ruff: noqa: RUF001
from typing import Literal

Language = Literal["en", "zh"]

_CHINESE = {
    # These appear in charts.
    "ROC curve": "ROC曲线",
    "False positive rate": "误判率（FPR）",
    "True positive rate": "命中率（TPR）",
    "Chance": "随机猜测",
    "Precision-recall curve": "PR曲线",
    "Precision": "查准率",
    "Recall": "查全率",
    "Prevalence": "正例占比",
    "KS chart": "KS曲线",
    "Threshold (flags scores at or above it)": "阈值（得分不低于阈值判为正例）",
    "Threshold (flags scores at or below it)": "阈值（得分不高于阈值判为正例）",
    "Threshold": "阈值",
    "Share of the class flagged": "判为正例的比例",
    "KS {ks} at {threshold}": "KS {ks}，阈值 {threshold}",
    "Gains chart": "累计增益图",
    "Share of rows flagged": "判为正例的样本占比",
    "Share of positives caught": "正例覆盖率",
    "Perfect": "理想模型",
    "top 10%: {value}": "前10%：{value}",
    "Lift chart": "提升图",
    "Cumulative lift": "累计提升度",
    "Calibration": "校准曲线",
    "Mean score": "平均得分",
    "Positive rate": "正例率",
    "Perfectly calibrated": "完全校准",
    "not probabilities": "得分不是概率",
    "Learning curve": "学习曲线",
    "Training rows": "训练样本数",
    "Training": "训练集",
    "Cross-validation": "交叉验证",
    "One standard deviation": "±1个标准差",
    "Score": "得分",
    "{count} others": "其余{count}个",
    "{count} others ({drawn} drawn)": "其余{count}个（画出{drawn}个）",
    "AUC": "AUC",
    "AUC with 95% interval": "AUC及95%置信区间",
    "Difference from {baseline}": "与{baseline}之差",
    "AUC difference with 95% interval": "AUC之差及95%置信区间",
    "AUC by slice": "各切片的AUC",
    "AUC difference by slice": "各切片的AUC之差",
    "largest {shown} of {count}": "共{count}个，显示最大的{shown}个",
    "first {shown} of {count}": "共{count}个，显示前{shown}个",
    "no positive rows": "没有正例",
    "no negative rows": "没有负例",
    "no rows with any weight": "没有权重为正的样本",
    "all rows skipped": "样本全部被跳过",
    # These appear in results. The figures' own labels are in the table of figures.
    "Rows": "样本数",
    "Skipped rows": "跳过的样本",
    "Skipped": "跳过",
    "Positives": "正例数",
    "Negatives": "负例数",
    "Groups": "分组数",
    "{count} ({used} with both classes, holding {share} of rows)": (
        "{count}（{used}个含两类样本，占样本的{share}）"
    ),
    "Rows with no group": "无分组的样本",
    "{count} (not in group AUC)": "{count}（不计入分组AUC）",
    "undefined: {reason}": "无定义：{reason}",
    "undefined: a class is absent": "无定义：缺少一类样本",
    "95% interval": "95%置信区间",
    "{low} to {high}": "{low} 至 {high}",
    " at score {sign} {threshold}": "，得分 {sign} {threshold}",
    "KS band": "KS区分度",
    "none (within chance)": "无区分能力（在随机误差之内）",
    "none": "无区分能力",
    "fair": "一般",
    "strong": "较强",
    "very strong": "很强",
    "suspect a leak": "过高，疑似数据泄漏",
    "reversed": "方向相反",
    "{model} against {baseline}": "{model}对比{baseline}",
    "Difference": "差值",
    "AUC difference": "AUC之差",
    "Group AUC difference": "分组AUC之差",
    "Group AUC diff.": "分组AUC之差",
    "p": "p值",
    "no test": "未检验",
    "Relative improvement": "相对提升",
    "{share} in AUC above 0.5": "{share}（AUC超出0.5的部分）",
    "ROC curves": "ROC曲线",
    "PR curves": "PR曲线",
    "{name} is above": "{name}在上方",
    "they cross": "相交",
    "no clear gap": "无明显差距",
    # These head the columns of tables.
    "Lowest score": "最低得分",
    "Highest score": "最高得分",
    "KS": "KS",
    "PCOC": "PCOC",
    "Odds": "正负比",
    "Positives caught": "累计正例占比",
    "Negatives flagged": "累计负例占比",
    "Rows flagged": "累计样本占比",
    "Lift": "提升度",
    # These appear only on the page.
    "Model evaluation": "模型评估报告",
    "Figures": "指标",
    "Charts": "图表",
    "Slices": "切片",
    "Slice": "切片",
    "Deciles": "十分位表",
    "Gains": "增益表",
    "Calibration table": "校准表",
    "Filter slices": "筛选切片",
    "Show more": "显示更多",
    "Click a heading to sort.": "点击表头可排序。",
    "A row is flagged when its score is at or above the threshold.": "得分不低于阈值即判为正例。",
    "A row is flagged when its score is at or below the threshold.": "得分不高于阈值即判为正例。",
    "Figures are exact. Curves are drawn within {error} of the true rates.": (
        "指标均为精确值。所画曲线与真实比率相差不超过{error}。"
    ),
    "Figures and curves are exact.": "指标与曲线均为精确值。",
    # These make up the notes.
    "{models}: {note}": "{models}：{note}",
    "In {count} of the slices ({slices}): {note}": "在{count}个切片（{slices}）中：{note}",
    "The AUC is undefined: {reason}.": "AUC无定义：{reason}。",
    "The difference is undefined: {reason}.": "差值无定义：{reason}。",
    "KS has no threshold: none separates the classes.": "KS没有阈值：任何阈值都不能区分两类。",
    "rows": "样本",
    "positives": "正例",
    "negatives": "负例",
    "groups with rows": "分组",
    "The AUC has no standard error: that takes at least two {units} of each class.": (
        "AUC没有标准误：每一类至少需要两个{units}。"
    ),
    "Group AUC is undefined: no group holds both classes.": (
        "分组AUC无定义：没有分组同时含有两类样本。"
    ),
    "The AUC difference has no test: too few {units} of a class. It takes about {count}.": (
        "AUC之差未作检验：某一类的{units}太少，约需{count}个。"
    ),
    "The AUC difference has no test: its standard error is zero.": (
        "AUC之差未作检验：其标准误为零。"
    ),
    "The group AUC difference has no test: too few groups hold both classes. It takes about "
    "{count}.": "分组AUC之差未作检验：含两类样本的分组太少，约需{count}个。",
    "The group AUC difference has no test: its standard error is zero.": (
        "分组AUC之差未作检验：其标准误为零。"
    ),
    "There is no relative improvement: the baseline's AUC is not clearly above 0.5.": (
        "不给出相对提升：基线的AUC并未明显高于0.5。"
    ),
    "Log loss, Brier, PCOC and calibration need probabilities, but {cause}.": (
        "对数损失、Brier分数、PCOC和校准要求得分是概率，但{cause}。"
    ),
    "low scores mean the positive class": "这里低分表示正例",
    "the scores run from {lowest} to {highest}": "得分的范围是{lowest}至{highest}",
    "{count} of {total} scores fell outside [0, 1] (range: {lowest} to {highest})": (
        "{total}个得分中有{count}个不在[0, 1]内：得分的范围是{lowest}至{highest}"
    ),
    "scores with {share} of the weight fell outside [0, 1] (range: {lowest} to {highest})": (
        "占权重{share}的得分不在[0, 1]内：得分的范围是{lowest}至{highest}"
    ),
    "The AUC is clearly under 0.5, so the score may run the other way: check which label is "
    "positive, or try {turn} lower_is_positive (--lower-is-positive).": (
        "AUC明显低于0.5，得分的方向可能相反：请检查哪个标签是正例，"
        "或{turn}lower_is_positive（--lower-is-positive）。"
    ),
    "with": "加上",
    "without": "去掉",
    "The scores are all 0 or 1, so they look like decisions. These figures need the model's scores "
    "before any cut-off, such as those of predict_proba.": (
        "得分全是0或1，像是判定结果。这些指标需要模型在截断之前的得分，例如predict_proba的输出。"
    ),
    "{share} of the {name} were skipped, so the figures may not hold for all rows.": (
        "有{share}的{name}被跳过，指标未必适用于全部样本。"
    ),
    "Rows were skipped unevenly, most of all in {count} of the slices: {slices}.": (
        "被跳过的样本分布不均，集中在{count}个切片：{slices}。"
    ),
}


class Words:
    """Call it with English text, and the values of its fields, to get that text in `language`."""

    def __init__(self, language: Language) -> None:
        if language not in ("en", "zh"):
            raise ValueError(f"language must be 'en' or 'zh', not {language!r}")
        self.language = language

    def __call__(self, english: str, **fields: object) -> str:
        return (_CHINESE[english] if self.language == "zh" else english).format(**fields)


ENGLISH = Words("en")
