"""The one-class SVM, the kernel tests, and a ridge on sparse rows."""

import numpy as np
from case import Case, Floats
from hyppo.independence import Hsic
from hyppo.ksample import MMD
from scipy.sparse import csr_array
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.svm import OneClassSVM

from peers.classifiers import CACHE
from peers.kernels import THREADS

SPARSE_COLUMNS = 1_000_000


def one_class(case: Case) -> Floats:
    x, test = case.load("x"), case.load("test")
    model = OneClassSVM(gamma=case.settings.gamma, nu=0.1, cache_size=CACHE)
    return np.ravel(case.time(lambda: model.fit(x).decision_function(test)))


def by_permutations(case: Case, test: MMD | Hsic, halves: list[Floats]) -> Floats:
    options = {"reps": case.settings.replicates, "workers": THREADS, "auto": False}
    return np.array([case.time(lambda: test.test(*halves, **options)).pvalue])


def mmd(case: Case) -> Floats:
    return by_permutations(case, MMD(), np.split(case.load("x"), 2))


def hsic(case: Case) -> Floats:
    return by_permutations(case, Hsic(), np.split(case.load("x"), 2, axis=1))


def p_values(case: Case, test: MMD | Hsic) -> Floats:
    """With hyppo's defaults, for each trial's pair of samples."""
    firsts, seconds = (np.split(case.load(name), case.settings.batches) for name in ("x", "test"))
    return np.array([test.test(a, b).pvalue for a, b in zip(firsts, seconds, strict=True)])


def same(case: Case) -> Floats:
    return p_values(case, MMD())


def independent(case: Case) -> Floats:
    return p_values(case, Hsic())


def words(columns: Floats) -> csr_array:
    """The sparse matrix that is 1 at the columns that each row lists."""
    starts = np.arange(0, columns.size + 1, columns.shape[1], dtype=np.int32)
    entries = (np.ones(columns.size), columns.astype(np.int32).ravel(), starts)
    return csr_array(entries, shape=(len(columns), SPARSE_COLUMNS))


def sparse(case: Case) -> Floats:
    x, y, settings = words(case.load("x")), case.load("y"), case.settings
    features = Nystroem(gamma=settings.gamma, n_components=settings.features, random_state=0)
    ridge = Ridge(settings.lambdas[0], copy_X=False)
    case.time(lambda: ridge.fit(features.fit(x[: settings.features]).transform(x), y))
    return np.ravel(ridge.predict(features.transform(words(case.load("test")))))
