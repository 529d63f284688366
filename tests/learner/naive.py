"""Slow, plain twins of the learner's kernels. They share no code with it."""

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.stats import entropy, norm
from sklearn.cluster import DBSCAN


class Tree:
    """A Hoeffding tree that keeps every row, and works everything out afresh from them."""

    def __init__(self, settings, inherited):
        self.settings, self.inherited = settings, np.array(inherited, float)
        self.rows, self.labels, self.weights = [], [], []
        self.waiting = self.bayes_lead = 0.0
        self.known = 0  # Rows that naive Bayes has been told of.
        self.children = None

    def leaves(self):
        return [self] if self.children is None else [x for c in self.children for x in c.leaves()]

    def leaf_of(self, row):
        if self.children is None:
            return self
        value = row[self.feature]
        right = self.missing_right if np.isnan(value) else value > self.threshold
        return self.children[int(right)].leaf_of(row)

    def learn(self, X, y, weights):
        for row, label, weight in zip(X, y, weights, strict=True):
            self.leaf_of(row)._learn(row, label, weight)
        for leaf in self.leaves():
            leaf._refresh()

    def predict(self, row):
        leaf = self.leaf_of(row)
        odds = leaf._bayes(row) if leaf.bayes_lead >= 0 else leaf._counts()
        return odds / odds.sum()

    def _seen(self):
        return np.bincount(np.array(self.labels, int), self.weights, len(self.inherited))

    def _counts(self):
        return self.inherited + self._seen()

    def _gaussian(self, feature, label=None):
        """Weight, mean, variance and the values themselves."""
        values, weights = np.array(self.rows)[:, feature], np.array(self.weights)
        wanted = ~np.isnan(values) & ((label is None) | (np.array(self.labels) == label))
        values, weights = values[wanted], weights[wanted]
        if not len(values):
            return 0.0, None, 0.0, values
        mean = np.average(values, weights=weights)
        variance = np.average((values - mean) ** 2, weights=weights) if np.ptp(values) else 0.0
        return weights.sum(), mean, variance, values

    def _refresh(self):
        self.known = len(self.rows)
        if not self.known:
            return
        self.prior = np.where(self._seen() > 0, self._counts(), 0)
        self.terms = []
        for feature in range(len(self.rows[0])):
            _, centre, pooled, _ = self._gaussian(feature)
            if pooled:
                own = [self._gaussian(feature, label) for label in range(len(self.prior))]
                means = np.array([mean if weight else centre for weight, mean, *_ in own])
                self.terms.append((feature, means, np.array([g[2] or pooled for g in own])))

    def _bayes(self, row):
        if not self.known:
            return self.inherited
        logs = np.zeros(len(self.prior))
        for feature, means, variances in self.terms:
            if not np.isnan(row[feature]):
                logs -= (row[feature] - means) ** 2 / variances / 2 + np.log(variances) / 2
        logs[self.prior == 0] = -np.inf
        return self.prior * np.exp(logs - logs.max())

    def _learn(self, row, label, weight):
        verdicts = [int(odds.argmax() == label) for odds in (self._bayes(row), self._counts())]
        self.bayes_lead += weight * (verdicts[0] - verdicts[1])
        self.rows.append(row)
        self.labels.append(label)
        self.weights.append(weight)
        self.waiting += weight
        if self.waiting >= self.settings.grace_period:
            self.waiting = 0.0
            self._try_split()
            self._refresh()

    def _candidates(self, feature):
        seen = self._seen()
        gaussians = [self._gaussian(feature, label) for label in range(len(seen))]
        values = np.concatenate([g[3] for g in gaussians])
        gaps = len(values) < len(self.rows)
        missing = seen - [g[0] for g in gaussians] if gaps else 0 * seen
        cuts = np.linspace(values.min(), values.max(), 12)[1:-1] if len(values) else []
        for missing_right in (False, True):
            for cut in cuts:
                left = np.array([_weight_below(cut, *g) for g in gaussians])
                left = np.clip(left + (0 if missing_right else missing), 0, seen)
                right = seen - left
                if min(left.sum(), right.sum()) > 0.01 * seen.sum():
                    after = sum(part.sum() * entropy(part, base=2) for part in (left, right))
                    gain = entropy(seen, base=2) - after / seen.sum()
                    side = missing_right if gaps else right.sum() > left.sum()
                    yield gain, feature, cut, side, left, right

    def _try_split(self):
        counts, seen = self._counts(), self._seen()
        if seen[counts.argmax()] == seen.sum():
            return
        options = [list(self._candidates(feature)) for feature in range(len(self.rows[0]))]
        best = [max(found, key=lambda split: split[0]) for found in options if found]
        best.sort(key=lambda split: -split[0])
        if not best:
            return
        span = np.log2(max(np.count_nonzero(counts), 2))
        bound = np.sqrt(span**2 * np.log(1 / self.settings.split_confidence) / (2 * counts.sum()))
        lead = best[0][0] - (best[1][0] if len(best) > 1 else 0)
        if lead > bound or bound < self.settings.tie_threshold:
            _, self.feature, self.threshold, self.missing_right, left, right = best[0]
            self.children = [Tree(self.settings, left), Tree(self.settings, right)]


def _weight_below(cut, weight, mean, variance, values):
    if not weight or cut < values.min():
        return 0.0
    return weight if cut >= values.max() else weight * norm.cdf(cut, mean, np.sqrt(variance))


def clusters(points):
    if len(points) < 5:
        return [point[None] for point in points]
    reach = np.sort(cdist(points, points))[:, 4]
    radius = np.percentile(reach, 75, method="lower")
    labels = DBSCAN(eps=radius + 1e-9, min_samples=5).fit_predict(points)
    return [points[labels == label] for label in range(labels.max() + 1)]


def strangers(own, other, k):
    """k' for each of `own`: how many of its k nearest neighbours are of the other class."""
    distances = cdist(own, np.vstack((own, other)))
    np.fill_diagonal(distances, np.inf)
    return (distances.argsort()[:, :k] >= len(own)).sum(axis=1)


def select(M, P, N, quota, shortlist, k):
    """Algorithm 2 from line 4, as printed. Returns row numbers in M."""
    M1 = np.flatnonzero(strangers(np.vstack((M, P)), N, k)[: len(M)] < k)
    if len(M1) <= quota:
        return M1
    disjuncts = clusters(P)
    to_centres = cdist(M, [cluster.mean(axis=0) for cluster in disjuncts])
    similar = M1[to_centres.min(axis=1)[M1].argsort()[:shortlist]]

    own = np.vstack((M[similar], P))
    foreign = np.concatenate((strangers(own, N, k), strangers(N, own, k)))
    border = np.vstack((own, N))[(k / 2 <= foreign) & (foreign < k)]
    Bf = np.exp(-cdist(M[similar], border).min(axis=1))
    density = np.array([1 / (pdist(cluster).sum() or 1) for cluster in disjuncts])
    Df = np.exp(-to_centres.min(axis=1) * density[to_centres.argmin(axis=1)])[similar]
    Of = 1 - np.exp(-cdist(M[similar], [c.mean(axis=0) for c in clusters(N)]).min(axis=1))
    weights = Bf / Bf.sum() * Df / Df.sum() * Of / Of.sum()
    return similar[np.argsort(-weights)[:quota]]
