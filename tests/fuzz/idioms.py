"""What people write in grid kernels and the compiler looks for. Each gives lines, and a variable with their result."""

from case import droppable, indented


def maybe_guarded(kernel, lines):
    """Some threads may be idle."""
    return [kernel.scope.fill("if $Bool then", 1), *indented(lines)] if kernel.rng.random() < 0.35 else lines


def fold(kernel, total, term, type):
    forms = [f"{total} * 0.5 + {term}"] if type in ("F32", "F64") else [f"{total}.band(65535) + {term}.band(65535)"]
    return f"{total} := {kernel.rng.choice([*forms, *forms, f'{total}.max({term})'])}"


def start_total(kernel, variables):
    type, total = kernel.rng.choice(kernel.types), kernel.scope.fresh()
    line = kernel.scope.fill(f"var {total} = ${type}", 0)
    kernel.keep(variables, total, type)
    return line, total, type


def walk_own(kernel, variables, width, length, places):
    """Each thread reads those places of a stretch of its own, and may write all of another."""
    rng, step = kernel.rng, kernel.scope.fresh()
    start, total, type = start_total(kernel, variables)
    source = kernel.slice(type, length)
    lines = [fold(kernel, total, f"{source}[thread * {width} + {place}]", type) for place in places]
    body = [] if places else [fold(kernel, total, f"{source}[thread * {width} + {step}]", type)]
    if places or rng.random() < 0.7:
        own = f"{kernel.slice(type, length, is_written=True)}[thread * {width} + {step}]"
        before, after = ([fold(kernel, total, own, type)] * (rng.random() < odds) for odds in (0.5, 0.15))
        body += [*before, f"{own} := {total}", *after]
    if rng.random() < 0.25:
        body.insert(rng.randint(0, len(body)), f"{kernel.scope.fresh()} = 1 / (thread + {step} - trap)")
    return [start, *maybe_guarded(kernel, [*lines, f"for {step} in 0..{width}", *indented(body)])]


def rows(kernel, variables):
    return walk_own(kernel, variables, "m", lambda threads, scalars: threads * scalars["m"], [])


def row_sum(kernel, variables):
    """Its order cannot show, but for an overflow, which some sums come near."""
    rng, total, step = kernel.rng, kernel.scope.fresh(), kernel.scope.fresh()
    type = rng.choice([each for each in ("Int", "I32", "U32") if each in kernel.types] or [None])
    if not type or kernel.is_large:
        return []

    def length(threads, scalars):
        return threads * (scalars["m"] + 30)

    source = kernel.slice(rng.choice([type, "I32" if "I32" in kernel.types else type]), length)
    row = rng.choice(["thread", "thread", "thread", "0", "$Place % w"])
    term = kernel.scope.fill(f"{source}[{row} * (m + 30) + {step}].to_{type.lower()}", 1) + rng.choice(
        ["", "", " * 1300000", ".band(255)"]
    )
    steps = [
        f"{total} + {term}",
        f"{total} + {term}",
        f"{total} - {term}",
        f"{total}.max({term})",
        f"{total}.bxor({term})",
    ]
    guard = rng.choice(["", "", f"if {step} % 3 != lane then "])
    body = [f"{guard}{total} := {rng.choice(steps)}"]
    if rng.random() < 0.4:
        own = f"{kernel.slice(type, length, is_written=True)}[thread * (m + 30) + {step}]"
        body.append(f"{own} := {rng.choice([term, term, f'{own}.max({term})', total])}")
    start = kernel.scope.fill(f"var {total} = ${type}", 0)
    kernel.keep(variables, total, type)
    return [start, *maybe_guarded(kernel, [f"for {step} in 0..m + 30", *indented(body)])]


def rows_again(kernel, variables):
    """Each thread goes over its row several times, either way, beside a row that all share."""
    rng, turn, step = kernel.rng, kernel.scope.fresh(), kernel.scope.fresh()
    start, total, type = start_total(kernel, variables)
    if kernel.is_large:
        return [start]
    own = kernel.slice(type, lambda threads, scalars: threads * (scalars["m"] + 16) + 3)
    common = kernel.slice(type, lambda threads, scalars: 3 * (scalars["m"] + 16))
    place = rng.choice([step, step, f"(m + 15 - {step})", f"{turn} + {step}"])
    terms = f"{own}[thread * (m + 16) + {place}]", f"{common}[{turn} * (m + 16) + {step}]"
    inner = [f"for {step} in 0..m + 16", *indented([fold(kernel, total, term, type) for term in terms])]
    return [start, *maybe_guarded(kernel, [f"for {turn} in 0..n.min(3)", *indented(maybe_guarded(kernel, inner))])]


def looked_up_row(kernel, variables):
    """Every trip loads the row's number, which may be missing, as may the row."""
    rng, step = kernel.rng, kernel.scope.fresh()
    start, total, type = start_total(kernel, variables)
    short = rng.choice([0, 0, 0, 0, 2])
    numbers = kernel.slice("I32", lambda threads, scalars: max(threads - short, 0))
    source = kernel.slice(type, lambda threads, scalars: 16 * scalars["m"])
    row = f"{numbers}[thread].band({rng.choice([15, 15, 15, 17])}).to_int"
    loop = [f"for {step} in 0..m", "  " + fold(kernel, total, f"{source}[{row} * m + {step}]", type)]
    return [start, *maybe_guarded(kernel, loop)]


def long_row(kernel, variables):
    """Long enough for few threads to share it, or to load far ahead down a column that they update."""
    rng, step = kernel.rng, kernel.scope.fresh()
    start, total, type = start_total(kernel, variables)
    if kernel.is_large:
        return [start]
    updates = kernel.axes == 1 and rng.random() < 0.5
    data = kernel.slice(type, lambda threads, scalars: threads * (scalars["m"] + 255), is_written=updates)
    own = f"{data}[{step} * w + thread]" if updates else f"{data}[thread * (m + 255) + {step}]"
    count = rng.choice(["m + 255", "m + 255", "m + 255 - thread % 40"])
    body = [fold(kernel, total, own, type), *[f"{own} := {total}"] * updates]
    return [start, f"for {step} in 0..{count}", *indented(body)]


def window(kernel, variables):
    """A filter, whose ends are clamped, skipped or cut off."""
    rng, step = kernel.rng, kernel.scope.fresh()
    start, total, type = start_total(kernel, variables)
    short = rng.choice([0, 0, 9])
    source = kernel.slice(type, lambda threads, scalars: max(threads - short, 1))
    place = f"(thread {rng.choice('+-')} {step} + ({rng.choice(['0', '-2', '7', '-m', 'n'])}))"
    clamped = fold(kernel, total, f"{source}[{place}.max(0).min({source}.len - 1)]", type)
    skipped = f"if {place} >= 0 and {place} < {source}.len then " + fold(kernel, total, f"{source}[{place}]", type)
    if rng.random() < 0.3:
        bounds = f"(thread - m).max(0)..(thread + m + 1).min({source}.len + {rng.choice([0, 0, 0, 1])})"
        return [start, f"for {step} in {bounds}", "  " + fold(kernel, total, f"{source}[{step}]", type)]
    return [start, f"for {step} in 0..{rng.choice(['m', 'm + 2', '14'])}", "  " + rng.choice([clamped, skipped])]


def dear_terms(kernel, variables):
    """Most of a trip does not wait for the one before."""
    rng, step = kernel.rng, kernel.scope.fresh()
    start, total, type = start_total(kernel, variables)
    if kernel.is_large:
        return [start]
    source = kernel.slice("F32", lambda threads, scalars: scalars["m"] + 32)
    scope = kernel.scope.knowing((step, "Int"), (step, "Small"), (f"{source}[{step}]", "F32"))
    term = f"({source}[{step}] * $F32).exp.max(0.0).min(1000.0).sqrt.to_{type.lower()}.max(${type})"
    body = [fold(kernel, total, scope.fill(term, 1), type)]
    if rng.random() < 0.25:
        body.insert(rng.randint(0, 1), f"{kernel.scope.fresh()} = 1 / (thread + {step} - trap)")
    return [start, f"for {step} in 0..m + 32", *indented(body)]


def records(kernel, variables):
    size = kernel.rng.choice([2, 3, 4] + ([] if kernel.is_large else [3, 5, 8, 17, 20]))
    places = [0, size - 1, kernel.rng.randrange(size)][kernel.rng.random() < 0.15 :]
    return walk_own(kernel, variables, size, lambda threads, scalars: threads * size, places)


def sparse_row(kernel, variables):
    """Data gives the bounds, which lie inside the slice unless it is wild. Then a check soon ends the loop."""
    rng, first, step = kernel.rng, kernel.scope.fresh(), kernel.scope.fresh()
    start, total, type = start_total(kernel, variables)
    starts = kernel.slice("I32", lambda threads, scalars: threads + 1)
    length = rng.choice([700, 700, 700, 124])
    values = kernel.slice(type, lambda threads, scalars: length)
    counts = [f"{starts}[thread + 1].to_int / {20 if kernel.is_large else 4}", "$Tiny"]
    count = kernel.scope.fill(rng.choice([*counts, "(if thread == n then 580 else 2)"]), 1)
    loop = [f"for {step} in {first}..{first} + {count}", "  " + fold(kernel, total, f"{values}[{step}]", type)]
    return [start, f"{first} = {starts}[thread].to_int + 20", *maybe_guarded(kernel, loop)]


def another_lane(kernel):
    rng, size = kernel.rng, kernel.size
    bits = size.bit_length() - 1
    side = 1 << bits // 2
    reversal = " + ".join(["0", *(f"lane.shr({bit}).band(1).shl({bits - 1 - bit})" for bit in range(bits))])
    fixed = [f"lane % {side} * {size // side} + lane / {side} % {size // side}", reversal, f"lane * 5 % {size}"]
    fixed += [f"(lane + {rng.choice([1, 3, 17])}) % {size}", f"lane.bxor({rng.choice([1, 8, 32])}) % {size}"]
    return rng.choice([*fixed, f"{size - 1} - lane", f"(lane + n) % {size}", "0", f"$Int.band(4095) % {size}"])


def first_store(kernel, own, type):
    """It may come from a slice, near whose ends the group has idle lanes."""
    if kernel.rng.random() < 0.5:
        return f"{own} := ${type}"
    shift, short = kernel.rng.choice([0, 1, -1, -3, 40]), kernel.rng.choice([0, 0, 5, 70])
    source = kernel.slice(type, lambda threads, scalars: threads - short)
    place = f"thread + ({shift})"
    return f"if {place} >= 0 and {place} < {source}.len then {own} := {source}[{place}]"


def product(kernel, variables):
    type, total, step = kernel.rng.choice(["F32", "F32", "F64", "I32"]), kernel.scope.fresh(), kernel.scope.fresh()
    left = kernel.slice(type, lambda threads, scalars: -(-threads // scalars["n"]) * scalars["m"])
    right = kernel.slice(type, lambda threads, scalars: scalars["m"] * scalars["n"])
    term = f"{left}[thread / n * m + {step}] * {right}[{step} * n + thread % n]"
    start = kernel.scope.fill(f"var {total} = ${type}", 0)
    kernel.keep(variables, total, type)
    return [start, f"for {step} in 0..m", f"  {total} := {total} + {term}"]


def sharing(kernel, variables):
    """Phases around one shared array, which end with a value taken from it."""
    rng, size, type = kernel.rng, kernel.size, kernel.rng.choice(kernel.types)
    array, level, held, result = (kernel.scope.fresh() for _ in range(4))
    lane = kernel.number("lid", kernel.group)
    own, other = f"{array}[{lane}]", f"{array}[{another_lane(kernel)}]"
    patterns = [
        [
            f"for {level} in 0..{rng.choice(['m', 'm', 'a.max(0.0).min(3.0).to_int'])}",
            f"  {held} = {other}",
            "  barrier()",
            f"  {own} := {held}.max(${type})",
            "  barrier()",
        ],
        [
            f"if group_id{kernel.suffixes()[0]} % 2 == 0 then",
            f"  {held} = {other}",
            "  barrier()",
            f"  {own} := {held}",
            "barrier()",
        ],
        [f"{held} = {own} + {other}", "barrier()", f"if lane < {size // 2} then {own} := {held}", "barrier()"],
        [f"if $Bool then {own} := ${type}", "barrier()"],
    ]
    if kernel.axes == 1:
        fold = f"  if lid < {held} then {own} := {own} + {array}[lid + {held}]"
        patterns.append(
            [f"for {level} in 1..{size.bit_length()}", f"  {held} = {size}.shr({level})", fold, "  barrier()"]
        )
    if type in ("I32", "U32"):
        how = rng.choice([f"min(lane / 2, ${type})", f"max(lane % 3 % {size}, ${type})", "cas(lane / 3, 0, 9)"])
        patterns.append([f"{array}.atomic_{how}", "barrier()"])
        guard, how = rng.choice(["", "if $Bool then "]), rng.choice(["add", "min", "max"])
        patterns += 3 * [[f"{guard}{array}.atomic_{how}(lane, ${type})", "barrier()"]]
    if type in ("I32", "U32", "F32"):
        patterns.append([f"{array}.atomic_add($Int.band(4095) % {size}, ${type})", "barrier()"])
    lines = [
        f"{array} = shared[{type}]({size + rng.choice([0, 0, 3])})",
        *droppable([first_store(kernel, own, type)]),
        "barrier()",
    ]
    lines += [*droppable(rng.choice(patterns)), f"var {result} = {other}"]
    lines = [kernel.scope.fill(line, kernel.depth) for line in lines]
    kernel.keep(variables, result, type)
    return lines


LOOPS = product, rows, row_sum, rows_again, looked_up_row, long_row, window, dear_terms, records, sparse_row
