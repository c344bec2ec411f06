"""The search: which recipes to try, in what order, and for how long.

Its limits are amounts of work and not times, so that a seed fixes the report.
"""

import itertools
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic

import numpy as np

from kmref.cases.case import C
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.laws import Law, Operation
from kmref.searching import factors as levels
from kmref.searching.inside import Inside
from kmref.searching.recipes import OWN_DATA, PLAIN, Composer, Level, Recipe, shape
from kmref.searching.sample import Sample
from kmref.searching.thresholds import is_notable, sizes_around, values_around

USUAL_CASES = 800
_COMMON = 40  # cases that take a branch, after which it needs no more
_SAFE_ROWS = 10_007  # past these, code that forms a square matrix would run out of memory
_QUADRATIC = 0.5  # seconds of a core for that many rows against a few, which show such code


class Search(Generic[C]):
    """Iterate over the cases, and after judging each one set `ratio`: its error over its bound."""

    def __init__(
        self, operation: Operation[C], law: Law[C], scope: Scope, seed: int, inside: Inside
    ) -> None:
        self.operation, self.law, self.scope, self.seed = operation, law, scope, seed
        self.inside, self.axes = inside, operation.row_axes
        self.composer = Composer(operation, law.regimes[0], scope)
        self.rng, self.count, self.ratio = Dice.seeded(seed, "search").rng(), 0, 0.0
        self.factors: levels.Factors = {}
        self.names: list[str] = []  # of the inputs and parameters that are one number
        self.small_work = min(520 * operation.work(9, 9, 3), 4e7)
        self.large_work = float(np.clip(12 * operation.work(1030, 1030, 2), 1.2e7, 5e7))
        self.most_rows = _SAFE_ROWS
        self.hits: Counter[object] = Counter()
        self.first: dict[object, tuple[float, Recipe]] = {}  # the cheapest way to each branch
        self.worst: list[tuple[float, Recipe, int]] = []

    def cases(self, like: Sample | None = None, seconds: float = 0.0) -> Iterator[C]:
        """The default search. With `seconds` it goes on until they are over."""
        deadline = time.monotonic() + seconds
        plain = (self.composer.case(PLAIN, Dice.seeded(self.seed, k), math.inf) for k in range(9))
        if not self.axes or (example := next(filter(None, plain), None)) is None:
            return
        self.factors = levels.factors_of(self.operation, self.law, example, self.scope)
        self.names, own = levels.number_names(example, self.scope), list[Recipe]()
        if like:
            columns = Level("", like.points.shape[1])
            own.append({"structure": Level(OWN_DATA, like.rows), "columns": columns})
            yield from self._within(2 * self.large_work, self._like(own[0], len(like.points)), 0.4)
        yield from self._default()
        for turn in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count()):
            yield from self._further(own, self.large_work * (1 + turn / 2000))

    def _default(self) -> Iterator[C]:
        yield from self._within(self.small_work, levels.singles(self.factors))
        yield from self._within(self.small_work, self._pairs())
        yield from self._within(self.large_work, self._large(), share=0.25)
        done: set[float] = set()
        for share in (0.7, 0.3):  # a branch that the first round reaches has numbers of its own
            numbers = [x for x in self.inside.numbers if is_notable(x) and x not in done]
            done.update(numbers)
            sizes = _in_turn(sizes_around(x, self.axes) for x in numbers)
            yield from self._within(1.5 * self.large_work * share, sizes, share=0.9)
            values = _in_turn(map(self._values_around, numbers))
            yield from self._within(self.small_work * share / 2, values)
            yield from self._within(self.large_work * share, self._rare_branches())

    def _values_around(self, number: float) -> Iterator[Recipe]:
        return values_around(number, self.factors, self.names, self.scope.precision)

    def _try(self, recipe: Recipe, most: float, roll: int | None = None) -> Iterator[C]:
        """Yields the recipe's case, if it has one, and learns from it."""
        self.count += 1
        roll, before = roll or self.count, self.composer.spent
        rows = self.scope.rows(max(shape(recipe)[:2]))
        dice = Dice.seeded(self.seed, "search", roll)
        if rows > self.most_rows or (case := self.composer.case(recipe, dice, most)) is None:
            return
        self.inside.steps.clear()
        self.ratio, start = 0.0, time.thread_time()
        yield case
        if rows == _SAFE_ROWS and self.most_rows == _SAFE_ROWS:
            self.most_rows += 10**6 if time.thread_time() - start < _QUADRATIC else -1
        work = self.composer.spent - before
        self.hits.update(self.inside.steps)
        for step in self.inside.steps:
            if work < self.first.get(step, (math.inf,))[0] / 2:
                self.first[step] = work, recipe
        if math.isfinite(self.ratio):
            self.worst = sorted([*self.worst, (self.ratio, recipe, roll)], key=lambda t: -t[0])[:8]

    def _within(self, work: float, recipes: Iterable[Recipe], share: float = 1.0) -> Iterator[C]:
        """As many as that much `work` allows. No one case may take more than a `share` of it."""
        end = self.composer.spent + work
        for recipe in itertools.islice(recipes, 2000):
            if (left := end - self.composer.spent) <= 0:
                return
            yield from self._try(recipe, min(left, work * share))

    def _pairs(self) -> Iterator[Recipe]:
        pairs = levels.Pairs(self.factors, self.rng)
        for recipe in pairs.recipes():
            before = self.composer.spent
            yield recipe
            if self.composer.spent > before:
                pairs.tried()

    def _large(self) -> Iterator[Recipe]:
        """The cheap shapes come often, each time with other levels, and the dear ones seldom."""
        for turn, given in itertools.product(range(1, 7), levels.large_shapes(self.axes)):
            n, m, d = shape({**PLAIN, **given})
            parts = 8 if max(n, m) in (520, 1030) else 60
            if self.operation.work(n, m, d) * turn**3 < self.large_work / parts:
                columns = levels.numbered("d", [int(self.rng.integers(1, 3))])[0]
                narrow = {"columns": columns} if max(n, m) > 2000 else {}
                yield levels.at_random(self.factors, self.rng, {**narrow, **given})

    def _like(self, own: Recipe, rows: int) -> Iterator[Recipe]:
        """The sample as it is, whole if that can be afforded, and then with the other factors."""
        for size in (rows >> k for k in range(rows.bit_length()) if rows >> k > 1):
            for given in itertools.islice(levels.shapes_at(self.axes, size), 0, None, 5):
                yield {**PLAIN, **given, **own}
        kept = {name: PLAIN[name] for name in ("twist", "unit")}
        for _ in range(150):
            yield levels.at_random(self.factors, self.rng, {**own, **kept})

    def _rare_branches(self) -> Iterator[Recipe]:
        """Vary the recipe of the branch that the fewest cases have taken, one factor at a time."""
        tries: Counter[int] = Counter()
        variations: dict[int, Iterator[Recipe]] = {}

        def rarity(step: object) -> float:
            work, recipe = self.first[step]
            return self.hits[step] + tries[id(recipe)] * (0.2 + 20 * work / self.large_work)

        while self.first and rarity(step := min(self.first, key=rarity)) < _COMMON:
            recipe = self.first[step][1]
            tries[id(recipe)] += 1
            if id(recipe) not in variations:
                variations[id(recipe)] = itertools.cycle(self._near(recipe))
            yield next(variations[id(recipe)])

    def _near(self, recipe: Recipe) -> Iterator[Recipe]:
        """Each factor changes in turn, and the twist, which makes near misses, twice as often.

        A fault in a branch may also need a large size, or one of the numbers in the code.
        """
        numbers = [x for x in self.inside.numbers if is_notable(x)]
        groups: list[Sequence[Recipe]] = [
            *([{name: each} for each in self.factors[name]] for name in ("twist", *self.factors)),
            [each for x in numbers for each in self._values_around(x)],
            [each for x in (*numbers, 130, 600) if x < 2000 for each in sizes_around(x, self.axes)],
        ]
        shuffled = ([group[k] for k in self.rng.permutation(len(group))] for group in groups)
        return ({**recipe, **change} for change in _in_turn(shuffled, {}))

    def _further(self, own: list[Recipe], most: float) -> Iterator[C]:
        """One more round: a fresh recipe, and steps uphill from those with the largest errors."""
        rng, numbers = self.rng, [x for x in self.inside.numbers if is_notable(x)]
        given = [{}, {}, {}, *own]
        if rng.random() < 0.1:
            given = [*levels.shapes_at(self.axes, int(10 ** rng.uniform(2, 4)))]
        elif numbers and rng.random() < 0.3:
            x = levels.one_of(numbers, rng)
            given = [*self._values_around(x), *sizes_around(x, self.axes)]
        fresh = levels.at_random(self.factors, rng, levels.one_of(given, rng))
        yield from self._try(fresh, most * rng.random() ** 4)
        if self.worst:
            _, recipe, roll = levels.one_of(self.worst, rng)
            yield from self._try(self._step_from(recipe), most / 100, roll)

    def _step_from(self, recipe: Recipe) -> Recipe:
        """Another level for one factor, or a little more or less of the spread or the rows."""
        name = str(self.rng.choice(["spread", "rows"] if self.rng.integers(2) else [*self.factors]))
        if name not in ("spread", "rows"):
            return {**recipe, name: levels.one_of(self.factors[name], self.rng)}
        value = recipe[name].value * 2 ** (self.rng.normal() * self.rng.random())
        value = math.ceil(value) if name == "rows" else float(f"{np.clip(value, 1e-3, 1e3):.2g}")
        label = self.axes[0] if name == "rows" else name
        return {**recipe, name: levels.numbered(label, [value])[0]}


def _in_turn(groups: Iterable[Iterable[Recipe]], base: Recipe = PLAIN) -> Iterator[Recipe]:
    """The first of each group, then the second of each, and so on."""
    rounds = itertools.zip_longest(*groups)
    return ({**base, **given} for each in rounds for given in each if given)
