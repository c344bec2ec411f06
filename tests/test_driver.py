"""Tiles, threads, forks and memory."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from flint import ctx
from threadpoolctl import threadpool_limits

import kmref
from kmref.arithmetic.ball import working_precision
from kmref.runtime.threads import blas_for, cores, parallel, thread_limit
from tests.peak import with_peak

X = np.random.default_rng(1).normal(size=(700, 20))
KERNEL = kmref.RBF(4) + 0.5 * kmref.Linear()


def threads_used():
    def work(job):
        KERNEL(X[:200])
        return threading.get_ident()

    return len(set(parallel(work, range(40))))


def test_thread_limit_is_respected_and_restored():
    with threadpool_limits(1):
        assert threads_used() == 1
        alone = KERNEL(X)
    with threadpool_limits(2):
        assert threads_used() <= 2
        assert np.array_equal(KERNEL(X), alone)
        assert thread_limit() == 2


def test_holding_blas_leaves_the_cores_to_the_jobs_once():
    def cores_free(job=None):
        with cores() as count:
            return count

    with threadpool_limits(2):
        with blas_for(100), blas_for(10, 1000):
            assert (thread_limit(), cores_free()) == (1, 2)
            assert parallel(cores_free, range(4)) == [1] * 4
            assert cores_free() == 2
        assert thread_limit() == 2
    with threadpool_limits(1), blas_for(100):
        assert cores_free() == 1


def test_any_thread_can_set_a_limit_afterwards():
    def limit_inside(count):
        with threadpool_limits(count):
            return thread_limit()

    KERNEL(X)
    with ThreadPoolExecutor(1) as other:
        assert list(other.map(limit_inside, [1, 2])) == [1, 2]


def test_a_limit_holds_for_a_caller_that_cannot_hold_blas():
    def threads_in_all():
        return len(set(parallel(lambda job: (KERNEL(X), threading.get_ident())[1], range(6))))

    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        blas = other.submit(lambda: parallel(lambda job: thread_limit(), range(2))[0]).result()
        assert blas * other.submit(threads_in_all).result() <= 2


def test_no_thread_outlives_a_call_and_nested_jobs_stay_on_theirs():
    def outer(job):
        return set(parallel(lambda job: threading.get_ident(), range(3))) == {threading.get_ident()}

    before = threading.active_count()
    with threadpool_limits(2):
        assert all(parallel(outer, range(20)))
    assert threading.active_count() == before


def test_tiles_that_need_balls_do_not_wait_for_their_caller():
    points = np.random.default_rng(0).normal(size=(400, 2))
    points[0] = 30, 0
    kernel = kmref.ExpDot().normalized()
    with threadpool_limits(2), working_precision(64):
        assert set(parallel(lambda job: (KERNEL(X), threading.get_ident())[1], range(4))) == {
            threading.get_ident()
        }
        assert kernel(points)[0, 0] == 1


def test_a_thread_can_work_after_the_main_one_has_ended():
    program = """
import threading, numpy, kmref
kernel = kmref.RBF()
def late():
    threading.main_thread().join()
    print(kernel(numpy.zeros(900)).sum())
threading.Thread(target=late).start()
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    result = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert float(result.stdout) == 900**2


def test_an_error_stops_the_other_threads():
    started = []

    def work(job):
        started.append(job)
        KERNEL(X[:100])
        raise KeyboardInterrupt

    with threadpool_limits(2), pytest.raises(KeyboardInterrupt):
        parallel(work, range(1000))
    assert len(started) <= 2


def both_tiers():
    return KERNEL(X).sum(), kmref.exact.gram(KERNEL, X[:5]).sum()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_safe_after_a_fork_in_the_middle_of_other_work():
    expected, stop = both_tiers(), threading.Event()

    def busy():
        while not stop.is_set():
            kmref.exact.gram(kmref.RBF(), X[:20])

    with ThreadPoolExecutor(1) as threads:
        threads.submit(busy)
        try:
            with multiprocessing.get_context("fork").Pool(1) as pool:
                assert pool.apply_async(both_tiers).get(60) == expected
        finally:
            stop.set()


def test_peak_memory_is_the_result_plus_tiles():
    points = np.tile(X, (5, 1))
    with threadpool_limits(2):
        K, peak = with_peak(lambda: kmref.Matern(2.5)(points))
    assert peak < K.nbytes + 30e6


def test_certified_values_from_threads_leave_the_precision_alone():
    expected = kmref.exact.gram(KERNEL, X[:12])
    with ctx.workprec(17), ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: kmref.exact.gram(KERNEL, X[:12]), range(12)))
        with pytest.raises(kmref.PrecisionError):
            kmref.exact.gram(kmref.ExpDot(), [1e3])
        assert ctx.prec == 17
    assert all(np.array_equal(result, expected) for result in results)


def test_ties_round_correctly():
    z, ulp = 1e6 + 6 * 2.0**-33, 2.0**-31  # 3z is half way between two doubles
    assert kmref.exact.gram(kmref.Linear(), [3], [z])[0, 0] == 3e6 + 4 * ulp
    assert kmref.exact.gram(kmref.Linear() + kmref.RBF(), [3], [z])[0, 0] == 3e6 + 5 * ulp
    odd = 0.5 + 2.0**-53  # 1 + odd is a tie, so the cosine of a point with itself must be exact
    for unit in (kmref.CosineSimilarity(), kmref.ExpDot(0.1).normalized(), kmref.Matern(0.7)):
        assert np.all(np.diag(kmref.exact.gram(unit + kmref.Constant(odd), X[:3])) == 1.5)
