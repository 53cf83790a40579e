"""A method for each edit. python/tools/generate_edits.py writes this file from the table of commands."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from .results import Revision


def _after(keyword: str, values: str | Sequence[str]) -> list[str]:
    words = [values] if isinstance(values, str) else [*values]
    return [keyword, *words] if words else []


class Edits(ABC):
    """Each gives the new revision, or raises ``Illegal`` and changes nothing.

    ``at`` is the target, ``force`` applies an illegal edit, and ``reassociate`` frees the order of sums.
    """

    @abstractmethod
    def _edit(self, name: str, words: Iterable[object], at: str | None, force: bool, reassociate: bool) -> Revision: ...

    def tile(
        self,
        *sizes: int,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Tile as many loops as there are sizes.

        A tile loop steps by its size, and the loops inside keep their values. Tile a tile loop, or the loop inside it,
        for a second level.

        Command: tile SIZE...

        Example: load matmul | tile 32 32 at Init:i
        """
        return self._edit("tile", [*sizes], at, force, reassociate)

    def split(
        self,
        count: int | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Split the band after that many loops from the cursor (default 1).

        Command: split [COUNT]

        Example: load matmul | split 1 at Sum:i
        """
        return self._edit("split", [count], at, force, reassociate)

    def join(
        self,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Merge the band with the band below it.

        Marks and guards between the two move below both.

        Command: join

        Example: load matmul | split 1 at Sum:i | join
        """
        return self._edit("join", [], at, force, reassociate)

    def shift(
        self,
        *expressions: int | str,
        for_: str | Sequence[str] = (),
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Add an expression to each loop, for all statements or those named.

        An expression is written over loops and parameters, or all of them as one quoted isl function. Division rounds
        down.

        Command: shift EXPRESSION... [for STATEMENT...]

        Example: load fusion | shift 1 at B:i | fuse at A:i
        """
        return self._edit("shift", [*expressions, *_after("for", for_)], at, force, reassociate)

    def scale(
        self,
        *factors: int,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Multiply each loop by a factor.

        Command: scale FACTOR...

        Example: load prefix | scale 2 at S:i
        """
        return self._edit("scale", [*factors], at, force, reassociate)

    def scale_down(
        self,
        *factors: int,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Divide each loop by a factor, rounding down.

        Instances that end up with the same values are unordered, which is illegal if they depend on each other.

        Command: scale-down FACTOR...

        Example: load prefix | scale 4 at S:i | scale-down 2
        """
        return self._edit("scale-down", [*factors], at, force, reassociate)

    def mod(
        self,
        *factors: int,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Replace each loop by its remainder.

        Command: mod FACTOR...

        Example: load matmul | tile 4 at Init:i | mod 4 at Init:i
        """
        return self._edit("mod", [*factors], at, force, reassociate)

    def reorder(
        self,
        loop: int | str,
        *loops: int | str,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Put loops in this order.

        Loops that are not named stay where they are.

        Command: reorder LOOP LOOP...

        Example: load matmul | reorder i k j at Sum:i
        """
        return self._edit("reorder", [loop, *loops], at, force, reassociate)

    def interchange(
        self,
        loop: int | str | None = None,
        other_loop: int | str | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Swap two loops (default: the cursor's and the next).

        Command: interchange [LOOP LOOP]

        Example: load matmul | interchange j k at Sum:i
        """
        return self._edit("interchange", [loop, other_loop], at, force, reassociate)

    def skew(
        self,
        loop: int | str,
        other_loop: int | str,
        factor: int | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Add a multiple of the second loop to the first (default factor 1).

        Command: skew LOOP LOOP [FACTOR]

        Example: load seidel | skew i t at S:t
        """
        return self._edit("skew", [loop, other_loop, factor], at, force, reassociate)

    def reverse(
        self,
        loop: int | str | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Negate a loop, so that it runs the other way.

        Command: reverse [LOOP]

        Example: load matmul | reverse at Init:j
        """
        return self._edit("reverse", [loop], at, force, reassociate)

    def wavefront(
        self,
        count: int | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Run loops front by front, with each front in parallel.

        The cursor's loop becomes the sum of COUNT loops (default 2), counted in their own steps, and the next loop
        becomes parallel.

        Command: wavefront [COUNT]

        Example: load warping | tile 16 16 at S:i | wavefront
        """
        return self._edit("wavefront", [count], at, force, reassociate)

    def diamond(
        self,
        *sizes: int,
        slope: str | Sequence[str] = (),
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Tile the steps of a stencil in diamonds, which run in parallel.

        It goes on the loop over the steps, and needs no skew or fusion. The first size is the width of a diamond along
        the grid's outermost axis; further sizes cut the next axes in slanted tiles. The slope is how far one sweep
        reaches (default 1). Unlike a wavefront, all threads have work from the start.

        Command: diamond SIZE... [slope NUMBER]

        Example: load jacobi | diamond 64 at A:t
        """
        return self._edit("diamond", [*sizes, *_after("slope", slope)], at, force, reassociate)

    def fuse(
        self,
        count: int | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Fuse the loop with the next sibling loop.

        With a count, fuse that many levels of both nests.

        Command: fuse [COUNT]

        Example: load matmul | fuse 2 at Init:i
        """
        return self._edit("fuse", [count], at, force, reassociate)

    def distribute(
        self,
        *positions: int,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Give each child of the sequence below its own copy of the loop.

        The loops between the cursor and the sequence are copied too. With positions, a new copy starts only at those
        children.

        Command: distribute [POSITION...]

        Example: load matmul | fuse at Init:i | distribute
        """
        return self._edit("distribute", [*positions], at, force, reassociate)

    def order(
        self,
        *positions: int,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Reorder the children of a sequence.

        Command: order POSITION...

        Example: load mvt | order 1 0 at /0
        """
        return self._edit("order", [*positions], at, force, reassociate)

    def splice(
        self,
        position: int | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Flatten a nested sequence.

        On a sequence, those in its children; if there are none, the sequence itself into the one around it.

        Command: splice [POSITION]

        Example: load matmul | filter i < 4 at Init:i | splice
        """
        return self._edit("splice", [position], at, force, reassociate)

    def sequence(
        self,
        *statements: int | str,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Insert a sequence, or turn a set into one.

        Each argument makes a child: statements with commas between them, or a quoted isl set. What is left runs last.
        Without arguments each statement gets a child.

        Command: sequence [STATEMENT...]

        Example: load mvt | fuse at A:i | sequence B A
        """
        return self._edit("sequence", [*statements], at, force, reassociate)

    def set(
        self,
        *statements: int | str,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Insert a set, or turn a sequence into one.

        The children of a set may run in any order. The arguments are those of `sequence`.

        Command: set [STATEMENT...]

        Example: load mvt | set at /0
        """
        return self._edit("set", [*statements], at, force, reassociate)

    def drop(
        self,
        position: int,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Remove a child of a sequence, with its work.

        Command: drop POSITION

        Example: load mvt | force drop 1 at /0
        """
        return self._edit("drop", [position], at, force, reassociate)

    def filter(
        self,
        condition: int | str,
        *,
        only: bool = False,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Run the matching instances first and the rest after them.

        The condition may also be names of statements, or a quoted isl set. `filter only` inserts isl's own filter node,
        which drops the rest.

        Command: filter [only] CONDITION

        Example: load prefix | filter i < n / 2 at S:i
        """
        return self._edit("filter", ["only" if only else None, condition], at, force, reassociate)

    def guard(
        self,
        condition: int | str,
        *,
        only: bool = False,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Make one version of the subtree where a condition holds, and another where it does not.

        The guard goes inside the loops that the condition names. `guard only` inserts isl's own guard node, which skips
        the rest.

        Command: guard [only] CONDITION

        Example: load prefix | guard n > 8 at S:i
        """
        return self._edit("guard", ["only" if only else None, condition], at, force, reassociate)

    def context(
        self,
        condition: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """State a fact about the parameters.

        Verdicts and code then hold only where it is true. Saved C tests it, and otherwise runs the original loops.

        Command: context CONDITION

        Example: load prefix | context n >= 100 at /
        """
        return self._edit("context", [condition], at, force, reassociate)

    def mark(
        self,
        text: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Insert a mark.

        It appears in the code as a comment, and `@NAME` is a target.

        Command: mark TEXT

        Example: load matmul | mark product at Sum:i
        """
        return self._edit("mark", [text], at, force, reassociate)

    def change(
        self,
        condition: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Give the filter, guard, context, domain, extension or expansion at the cursor another set.

        Command: change CONDITION

        Example: load prefix | context n >= 100 at / | change n >= 10
        """
        return self._edit("change", [condition], at, force, reassociate)

    def band(
        self,
        text: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Insert a band with this partial schedule.

        It is written as a map, or as isl prints a band.

        Command: band TEXT

        Example: load prefix | band "{ S[i] -> [floor(i / 4)] }" at S:i
        """
        return self._edit("band", [text], at, force, reassociate)

    def schedule(
        self,
        text: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Replace the band's partial schedule.

        Command: schedule TEXT

        Example: load matmul | schedule "{ Init[i, j] -> [j, i + j] }" at Init:i
        """
        return self._edit("schedule", [text], at, force, reassociate)

    def delete(
        self,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Remove the node at the cursor.

        A child of a sequence goes with its work. Deleting an expansion undoes its `group`.

        Command: delete

        Example: load matmul | tile 8 8 at Init:i | delete
        """
        return self._edit("delete", [], at, force, reassociate)

    def replace(
        self,
        file: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Replace the subtree at the cursor.

        The new one is YAML, in a file or inline. At the root it may be a whole saved tree, which is then judged against
        this program.

        Command: replace FILE|TEXT

        Example: load prefix | replace '{ schedule: "[{ S[i] -> [(2i)] }]" }' at S:i
        """
        return self._edit("replace", [file], at, force, reassociate)

    def append(
        self,
        file: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Put a subtree, or a band, at every leaf below the cursor.

        Command: append FILE|TEXT

        Example: load prefix | append "{ S[i] -> [0] }" at /
        """
        return self._edit("append", [file], at, force, reassociate)

    def extend(
        self,
        text: int | str,
        *,
        after: bool = False,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Run new statements before or after the subtree, through an extension node.

        The map leads from the loops outside the cursor to the new instances. Nothing is known of what they touch, so
        the verdict becomes unknown.

        Command: extend [before|after] TEXT

        Example: load matmul | extend "{ [i] -> Load[i] }" at Sum:j
        """
        return self._edit("extend", ["after" if after else None, text], at, force, reassociate)

    def group(
        self,
        name: int | str | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Make the subtree one statement for the nodes above it, through an expansion node.

        The group has one instance for each value of the loops outside it.

        Command: group [NAME]

        Example: load matmul | group Row at Sum:j
        """
        return self._edit("group", [name], at, force, reassociate)

    def restrict(
        self,
        condition: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Intersect the domain with a set.

        A condition applies to the instances at the cursor, and a quoted isl set to all. Dropping instances is illegal,
        so this mostly needs `force`.

        Command: restrict CONDITION

        Example: load prefix | force restrict i < 4 at /
        """
        return self._edit("restrict", [condition], at, force, reassociate)

    def pullback(
        self,
        text: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Write the tree over new instances, given a function from them to the present ones.

        It is legal if the function reaches each present instance once. Bodies and dependences follow.

        Command: pullback TEXT

        Example: load prefix | pullback "{ T[k] -> S[k + 1] }"
        """
        return self._edit("pullback", [text], at, force, reassociate)

    def gist(
        self,
        condition: int | str | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Simplify every set and function in the tree, given what is known.

        A condition on the parameters is first stated as a context.

        Command: gist [CONDITION]

        Example: load prefix | gist n >= 2
        """
        return self._edit("gist", [condition], at, force, reassociate)

    def align(
        self,
        *parameters: int | str,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Give every node the same parameters, with these first.

        Command: align [PARAMETER...]

        Example: load seidel | align n steps
        """
        return self._edit("align", [*parameters], at, force, reassociate)

    def permutable(
        self,
        choice: int | str | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Flag the band's loops as free to be reordered and tiled.

        Command: permutable [on|off]

        Example: load matmul | permutable at Sum:i
        """
        return self._edit("permutable", [choice], at, force, reassociate)

    def coincident(
        self,
        *choices: int | str,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Flag loops, from the cursor on, as crossed by no dependence.

        Command: coincident [on|off...]

        Example: load matmul | coincident on on at Sum:i
        """
        return self._edit("coincident", [*choices], at, force, reassociate)

    def options(
        self,
        text: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Set the band's AST build options, in isl's notation.

        A loop that the options do not mention keeps its type. `options "{ }"` clears everything.

        Command: options TEXT

        Example: load matmul | options "{ separate[x] }" at Sum:i
        """
        return self._edit("options", [text], at, force, reassociate)

    def separate(
        self,
        *,
        isolated: bool = False,
        off: bool = False,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Split the loop into pieces, so that its body needs no tests.

        `isolated` sets the type for the isolated part.

        Command: separate [isolated] [off]

        Example: load fusion | shift 1 at B:i | fuse at A:i | separate
        """
        return self._edit(
            "separate", ["isolated" if isolated else None, "off" if off else None], at, force, reassociate
        )

    def atomic(
        self,
        *,
        isolated: bool = False,
        off: bool = False,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Generate the loop as one piece, with tests in its body.

        Command: atomic [isolated] [off]

        Example: load fusion | shift 1 at B:i | fuse at A:i | atomic
        """
        return self._edit("atomic", ["isolated" if isolated else None, "off" if off else None], at, force, reassociate)

    def isolate(
        self,
        condition: int | str | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Generate the band's full tiles apart from the partial ones.

        With a condition, isolate the loop values for which it holds.

        Command: isolate [off|CONDITION]

        Example: load matmul | tile 8 8 at Init:i | isolate
        """
        return self._edit("isolate", [condition], at, force, reassociate)

    def unroll(
        self,
        factor: int | str | None = None,
        *,
        off: bool = False,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Unroll the loop in full, or by a factor.

        In full it needs a constant bound on its iterations. By a factor, the loop steps by that, and a loop `iu` inside
        it is written out wherever the step is full.

        Command: unroll [FACTOR|isolated] [off]

        Example: load prefix | unroll 4 at S:i
        """
        return self._edit("unroll", [factor, "off" if off else None], at, force, reassociate)

    def jam(
        self,
        *factors: int,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Unroll loops and jam the copies into the innermost loop.

        Full blocks are generated apart from partial ones. In C, the elements that a block reuses stay in variables
        across the loops inside. A vector loop is jammed by whole vectors.

        Command: jam FACTOR...

        Example: load matmul | jam 2 2 at Sum:i
        """
        return self._edit("jam", [*factors], at, force, reassociate)

    def parallel(
        self,
        *,
        off: bool = False,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Run the loop on several threads, with OpenMP.

        It is judged given the loops outside it, now and after every later edit. In C, a scalar that each iteration sets
        before it reads it becomes private. For a sum, add `--reassociate`.

        Command: parallel [off]

        Example: load matmul | parallel at Sum:i
        """
        return self._edit("parallel", ["off" if off else None], at, force, reassociate)

    def collapse(
        self,
        count: int | str | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Share the threads among several nested loops, by default 2.

        This helps where the outer loop has too few iterations. Each loop is judged as by `parallel`. OpenMP can
        collapse only loops whose bounds do not depend on each other; from the first that does, or that is in vectors,
        they run within one thread.

        Command: collapse [COUNT|off]

        Example: load matmul | collapse at Sum:i
        """
        return self._edit("collapse", [count], at, force, reassociate)

    def vectorize(
        self,
        bytes: int | str | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Run the loop in vectors, by default as wide as this machine's.

        In C, arithmetic, conversions and tests become explicit vector code, also when there are loops inside. Anything
        else gets `#pragma omp simd`.

        Command: vectorize [BYTES|off]

        Example: load matmul | reorder i k j at Sum:i | vectorize at Sum:j
        """
        return self._edit("vectorize", [bytes], at, force, reassociate)

    def pack(
        self,
        array: int | str,
        number: int | None = None,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Copy what the subtree uses of an array into an aligned buffer.

        The buffer is laid out in the order in which the loops read it, also after later edits, and is written back if
        it changed. References to different parts get a buffer each; a number picks the part with that reference in it,
        counting from 1.

        Command: pack ARRAY [NUMBER]

        Example: load matmul.c | tile 64 64 at Sum:j | pack b at Sum:j
        """
        return self._edit("pack", [array, number], at, force, reassociate)

    def expand(
        self,
        *arrays: int | str,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Give each iteration its own copy of a scalar or temporary array.

        For C, where each iteration sets the variable before it reads it. The copies take only as much room as the loop
        order needs, and the variable keeps its last value. Of several, those that cannot be expanded are skipped.

        Command: expand ARRAY...

        Example: load temporary.c | expand t | distribute at Square:i
        """
        return self._edit("expand", [*arrays], at, force, reassociate)

    def snapshot(
        self,
        array: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Read an array's old values from a copy.

        For C, where loops work in place but read only elements that they have not yet changed. The copy is made before
        the loops, and then no write has to wait for those reads.

        Command: snapshot ARRAY

        Example: load inplace.c | snapshot b | parallel at Sum:i
        """
        return self._edit("snapshot", [array], at, force, reassociate)

    def contract(
        self,
        array: int | str,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Fold a temporary array into a rolling buffer.

        For C, where the subtree writes each value that it reads of the array, as after `fuse`. The buffer holds only
        what is alive at one time, also after later edits. The array itself still gets its values, unless nothing else
        reads it or `assume dead` says so.

        Command: contract ARRAY

        Example: load matmul.c | fuse 2 at Init:i | contract c at Init:j
        """
        return self._edit("contract", [array], at, force, reassociate)

    def inline(
        self,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Write out the calls at the cursor, so that their loops can be edited.

        The pieces of a statement S are called S, S_2 and so on. Edits of the loops around it stay.

        Command: inline

        Example: load helpers.c | inline at Mix | tree
        """
        return self._edit("inline", [], at, force, reassociate)

    def peel(
        self,
        *,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Split off the iterations in which a subscript is clamped or wraps around.

        The interior keeps the statements' names, and its subscripts are affine. The border gets copies called S_edge,
        in loops of its own if that is legal.

        Command: peel

        Example: load torus.c | peel at Blur:y | vectorize at Blur:x
        """
        return self._edit("peel", [], at, force, reassociate)

    def assume(
        self,
        choice: int | str,
        *names: int | str,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """State what pleach cannot prove.

        `disjoint A B`: they share no memory; `disjoint A`: with nothing else. `independent`: the iterations of the loop
        at the cursor do not depend on one another. `pure F`: the function changes nothing, and reads no memory unless
        it is given some. `dead A`: nothing reads what the region leaves there. Saved code does not test any of this,
        and is wrong if it is false.

        Command: assume disjoint|independent|pure|dead [NAME...]

        Example: load gather.c | assume disjoint out in | parallel at Pick:i
        """
        return self._edit("assume", [choice, *names], at, force, reassociate)

    def gpu(
        self,
        size: int | str | None = None,
        *sizes: int,
        at: str | None = None,
        force: bool = False,
        reassociate: bool = False,
    ) -> Revision:
        """Map parallel loops to the work groups of GPU kernels.

        Up to three loops of each nest at or below the cursor are tiled by the sizes, from the outermost inwards. The
        tile loops count work groups and the loops inside them invocations; without sizes, tiles that a nest has already
        become its groups. Sequential loops outside a kernel stay on the host. From the root, a nest without parallel
        loops is rescheduled to get some. `off` makes all loops sequential again. It is short for `tile`, `gpu kernel`,
        `gpu group x` and `gpu local x SIZE`, and `single` makes a kernel of one point. In a kernel, `registers
        POINTS...` gives each invocation a tile, `stage TERMS STAGES` feeds a loop from shared memory, `transpose` turns
        its buffers, `tensor ROWS COLUMNS` runs it on tensor cores, and `loaders N` adds invocations that only copy.
        `split WAYS` shares a sum among invocations, and `reduce POINTS SIZE...` among all groups. On the host, `fuse`
        makes one launch of many, and `overlap STEPS` one of several time steps. `owners`, `fronts`, `panels WIDTH`,
        `pivots WIDTH` and `wavefront SIZE...` reorder loops for a device.

        Command: gpu [SIZE|off|kernel|single|group|local|registers|stage|transpose|tensor|loaders|split|reduce|fuse|over
        lap|owners|fronts|panels|pivots|wavefront] [SIZE...]

        Example: load matmul.c | gpu 16 16
        """
        return self._edit("gpu", [size, *sizes], at, force, reassociate)
