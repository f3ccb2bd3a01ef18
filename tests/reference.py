"""The method, as slowly and plainly as it can be written. It shares no code with calibcore."""

import math

ALPHA = 0.01


def distribution(weighted, genres_of, genres, per_genre):
    """`weighted` is a list of (item, weight)."""
    result = []
    for genre in genres:
        having = [(item, weight) for item, weight in weighted if genre in genres_of[item]]
        above = sum(weight / len(genres_of[item]) for item, weight in having)
        below = sum(weight for _, weight in (having if per_genre else weighted))
        result.append(above / below if below > 0 else 0.0)
    return result


def divergence(name, p, q, alpha=ALPHA):
    pairs = list(zip(p, q, strict=True))
    smooth = [(a, (1 - alpha) * b + alpha * a) for a, b in pairs]
    if name == "KL":
        return sum(a * math.log2(a / b) for a, b in smooth if a > 0)
    if name == "HE":
        return math.sqrt(2 * sum((math.sqrt(a) - math.sqrt(b)) ** 2 for a, b in pairs))
    if name == "CHI":
        return sum((a - b) ** 2 / b for a, b in smooth if b > 0)
    if name == "TV":
        return sum(abs(a - b) for a, b in pairs) / 2
    if name == "WTV":
        return sum((1 + a) * abs(a - b) for a, b in pairs) / 2
    assert name == "JS"
    return sum(x * math.log2(2 * x / (a + b)) for a, b in pairs for x in (a, b) if x > 0) / 2


def trade_off_weight(name, p):
    if name == "VAR":
        return 1 - sum((a - sum(p) / len(p)) ** 2 for a in p) / len(p)
    return sum(a > 0 for a in p) / len(p) if name == "CGR" else float(name)


def relevance_of(score, scores, kind, depth):
    if kind == "rank":
        ranks = [rank for rank, other in enumerate(scores, start=1) if other == score]
        return 1 - math.log(sum(ranks) / len(ranks)) / math.log(depth) if depth > 1 else 1.0
    if kind == "scaled":
        return (score - min(scores)) / (max(scores) - min(scores)) if max(scores) > min(scores) else 1.0
    return score


class User:
    """`candidates` is a list of (item, score), best first; `bias` maps an item to μ + b_i.

    With `hold`, an item without a genre keeps its position and is in no distribution.
    """

    def __init__(
        self,
        history,
        candidates,
        genres_of,
        genres,
        bias,
        *,
        per_genre,
        relevance,
        depth,
        by_score,
        hold,
        discounted=False,
        alpha=ALPHA,
    ):
        self.alpha = alpha  # while re-ranking; metrics keep ALPHA
        self.genres_of, self.genres, self.bias = genres_of, genres, bias
        self.per_genre, self.by_score, self.discounted = per_genre, by_score, discounted
        self.held = {item for item, _ in candidates if hold and not genres_of[item]}
        weighted = [(item, max(weight, 0)) for item, weight in history if genres_of[item]]
        self.p = distribution(weighted, genres_of, genres, per_genre)
        scores = [score for _, score in candidates]
        self.score = {item: relevance_of(score, scores, relevance, depth) for item, score in candidates}

    def q(self, items):
        weighted = [
            (
                item,
                (max(self.score[item], 0) if self.by_score else 1)
                / (math.log2(at + 2) if self.discounted else 1),
            )
            for at, item in enumerate(items)
            if item not in self.held
        ]
        return distribution(weighted, self.genres_of, self.genres, self.per_genre)

    def value(self, items, tradeoff, name, weight):
        weight = trade_off_weight(weight, self.p)
        free = [item for item in items if item not in self.held]
        linear = (1 - weight) * sum(self.score[item] for item in free) - weight * divergence(
            name, self.p, self.q(items), self.alpha
        )
        if tradeoff == "LIN":
            return linear
        bias = sum(self.score[item] - self.bias[item] for item in free) / (0.01 + len(free))
        return math.copysign(math.log2(abs(linear) + 1), linear) + bias

    def select(self, size, *calibration):
        chosen = []
        while len(chosen) < min(size, len(self.score)):
            if (uncalibrated := list(self.score)[len(chosen)]) in self.held:
                chosen.append(uncalibrated)
                continue
            left = [item for item in self.score if item not in chosen and item not in self.held]
            values = {item: self.value([*chosen, item], *calibration) for item in left}
            chosen.append(
                next(item for item, value in values.items() if value >= max(values.values()) - 1e-9)
            )
        return chosen

    def metrics(self, items, size, test, judge, average_precision, all_genres):
        places, n = range(1, len(items) + 1), len(items)
        hits = [k for k in places if items[k - 1] in test]
        precision = {k: sum(hit <= k for hit in hits) / k for k in places}
        errors = [
            sum(abs(a - b) for a, b in zip(self.p, self.q(items[:k]), strict=True) if all_genres or b > 0)
            for k in places
        ]
        reachable, empty = min(size, len(test)), divergence(judge, self.p, self.q([]))
        return {
            "map": sum(precision[k] for k in hits) / reachable
            if average_precision
            else sum(precision.values()) / n,
            "ndcg": sum(1 / math.log2(k + 1) for k in hits)
            / sum(1 / math.log2(k + 2) for k in range(reachable)),
            "recall": len(hits) / len(test),
            "mace": sum(errors) / len(self.genres) / n,
            "mrmc": sum(divergence(judge, self.p, self.q(items[:k])) for k in places) / empty / n,
            "miscalibration": divergence("KL", self.p, self.q(items)),
            "precision": len(hits) / size,
            "mrr": 1 / hits[0] if hits else 0.0,
        }
