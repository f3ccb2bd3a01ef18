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


def divergence(name, p, q):
    pairs = list(zip(p, q, strict=True))
    smooth = [(a, (1 - ALPHA) * b + ALPHA * a) for a, b in pairs]
    if name == "KL":
        return sum(a * math.log2(a / b) for a, b in smooth if a > 0)
    if name == "HE":
        return math.sqrt(2 * sum((math.sqrt(a) - math.sqrt(b)) ** 2 for a, b in pairs))
    if name == "CHI":
        return sum((a - b) ** 2 / b for a, b in smooth if b > 0)
    if name == "TV":
        return sum(abs(a - b) for a, b in pairs) / 2
    assert name == "JS"
    return sum(x * math.log2(2 * x / (a + b)) for a, b in pairs for x in (a, b) if x > 0) / 2


def trade_off_weight(name, p):
    if name == "VAR":
        return 1 - sum((a - sum(p) / len(p)) ** 2 for a in p) / len(p)
    return sum(a > 0 for a in p) / len(p) if name == "CGR" else float(name)


class User:
    """`candidates` is a list of (item, score), best first; `bias` maps an item to μ + b_i."""

    def __init__(
        self, history, candidates, genres_of, genres, bias, *, per_genre, scale, by_score, discounted=False
    ):
        self.genres_of, self.genres, self.bias = genres_of, genres, bias
        self.per_genre, self.by_score, self.discounted = per_genre, by_score, discounted
        self.p = distribution(
            [(item, max(weight, 0)) for item, weight in history], genres_of, genres, per_genre
        )
        high, low = candidates[0][1], candidates[-1][1]
        self.score = {
            item: score if not scale else (score - low) / (high - low) if high > low else 1.0
            for item, score in candidates
        }

    def q(self, items):
        weighted = [
            (
                item,
                (max(self.score[item], 0) if self.by_score else 1)
                / (math.log2(at + 2) if self.discounted else 1),
            )
            for at, item in enumerate(items)
        ]
        return distribution(weighted, self.genres_of, self.genres, self.per_genre)

    def value(self, items, tradeoff, name, weight):
        weight = trade_off_weight(weight, self.p)
        linear = (1 - weight) * sum(self.score[item] for item in items) - weight * divergence(
            name, self.p, self.q(items)
        )
        if tradeoff == "LIN":
            return linear
        bias = sum(self.score[item] - self.bias[item] for item in items) / (0.01 + len(items))
        return math.copysign(math.log2(abs(linear) + 1), linear) + bias

    def select(self, size, *calibration):
        chosen = []
        while len(chosen) < min(size, len(self.score)):
            values = {
                item: self.value([*chosen, item], *calibration) for item in self.score if item not in chosen
            }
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
