"""What the advisor says of Python and C, and how it refuses."""

import json
import os
import textwrap

import pytest

import girih as gr
from helpers import COMMAND, finish, start


@pytest.fixture
def advise(tmp_path):
    def advise(source, name="source.py", **keywords):
        (tmp_path / name).write_text(textwrap.dedent(source).lstrip("\n"))
        return gr.advise(tmp_path / name, **keywords)

    return advise


@pytest.fixture
def python(advise):
    """The loops of a function with this body."""
    head = "import math\nimport numpy as np\ndef f(a, b, c, A, B, k, n, m, s):\n"
    return lambda body: advise(head + textwrap.indent(textwrap.dedent(body).strip(), "    ") + "\n    return s").loops


@pytest.fixture
def c(advise):
    head = """
        #include <complex.h>
        #include <math.h>
        #include <stdio.h>
        #include <stdlib.h>
        typedef struct { int n; double x, y; double *data; union { int i; float f; } u; } point;
        static inline double square(double x) { return x * x; }
        static double height(point at) { return at.y; }
        enum { NONE = 0 };
        double level, *last;
        static void clear(double *row, int n) { row[n] = 0; }
        double f(int n, int m, double *a, double *b, int *k, double A[n][m], double **R, point *p) {
            double s = 0; int i, j;
    """
    return lambda body: advise(textwrap.dedent(head) + body + "\nreturn s; }", "source.c").loops


def patterns(loops):
    return " ".join(loop["pattern"] for loop in loops)


def kinds(loop):
    return [transformation["kind"] for transformation in loop["transformations"]]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for i in range(n): a[i + n] = a[i]", "map"),
        ("for i in range(n + 1): a[i + n] = a[i]", "sequential"),
        ("for i in range(n): a[i + m] = a[i]", "sequential"),
        ("for i in range(0, n, 2): a[i] = a[i + 1]", "map"),
        ("for i in range(n): a[i * m] = 1", "sequential"),
        ("for i in range(n): a[i // 2] = b[i]", "sequential"),
        ("for i in range(n): a[i] = a[-1] + 1", "sequential"),
        ("for i in range(n): a[i] = a[-i - 1]", "sequential"),
        ("for i in range(-n, n): a[i] = i", "sequential"),
        ("for i in range(len(a)): a[i - 1] = i", "map"),
        ("for i in range(m, n, s): a[i] = 0", "map"),
        ("for i in range(n): a[k[i]] = b[i]", "sequential"),
        ("for i in range(n): a[i] = a[k[i]]", "sequential"),
        ("for i in range(n): a[k[i]] += a[i]", "sequential"),
        ("for i in range(n): a[0] += b[i]", "reduce"),
        ("for i in range(n): s = s * 2 + a[i]", "sequential"),
        ("for i in range(n): s = a[i] - s", "sequential"),
        ("for i in range(n): s += a[i]; s *= b[i]", "sequential"),
        ("for i in range(n): b[i] = s; s = a[i]", "sequential"),
        ("for i in range(n): s += a[i]; b[i] = s; m += b[i]; c[i] = m", "sequential"),
        ("for i in range(n):\n if s < 9: s += a[i]", "sequential"),
        ("for i in range(n):\n if a[i] > 0: s = a[i]\n b[i] = s", "sequential"),
        ("for i in range(n):\n if a[i] < s: s = a[i]\n elif a[i] > m: m = a[i]", "sequential"),
        ("for i in range(n):\n if a[i] < s: s = a[i]; m += 1\nb[0] = m", "sequential"),
        ("for i in range(n):\n if a[i] > 0: a[s] = a[i]; s += 1", "sequential"),
        ("for i in range(n):\n b[s] = a[i]\n if a[i] > 0: s += 1", "sequential"),
        ("for i in range(n):\n if i < s < i + 1: a[0] = i", "sequential"),
        ("for i in range(n): print(a[i])", "sequential"),
        ("for i in range(n): a[i] = np.random.rand()", "sequential"),
        ("for i in range(n): a[i] = np.dot(A[i], b)", "map"),
        ("for i in range(n): a[i] = np.sum(a)", "sequential"),
        ("for i in range(n): A[i, :] = b", "map"),
        ("for i in range(n): a[i : i + 2] = 0", "sequential"),
        ("for x in a:\n if x > 0: b.append(x)", "filter"),
        ("for x in a.keys(): s += x", "sequential"),
        ("d = a\nfor i in range(n): d[i] = a[i + 1]", "sequential"),
        ("d = a[1:]\nfor i in range(n): d[i] = a[i]", "sequential"),
        ("d = a[1:]\nfor i in range(n): a[i] = d.sum()", "sequential"),
        ("d = A.T\nfor i in range(n): A[i, 0] = np.linalg.norm(d)", "sequential"),
        ("d = A[0]\nfor i in range(n): A[i, 0] = np.dot(d, d)", "sequential"),
        ("d = a.sum()\nfor i in range(n): a[i] /= d", "map"),
        ("d = np.zeros(3)\nfor i in range(n): d += A[i]", "reduce"),
        ("for i in range(n): np.dot(A, B[i], c)", "sequential"),
        ("for i in range(n): a[i] = b.get()", "sequential"),
        ("d = a.copy()\nfor i in range(n): d[i] = a[i + 1]", "map"),
        ("try:\n for i in range(n): a[i] = 0\nexcept ValueError: pass", "map"),
        ("for i in range(n):\n for j in range(m): a[i * m + j] = 1", "map map"),
        ("for i in range(n):\n for j in range(m + 1): a[i * m + j] = 1", "sequential map"),
        ("for i in range(n):\n for j in range(i): A[i, j] = A[j, i]", "map map"),
        ("for i in range(n):\n if i != m:\n  for j in range(n): A[i, j] -= A[m, j]", "map map"),
        ("for i in range(0, n, 8):\n for j in range(i, min(i + 8, n)): a[j] = 0", "map map"),
        ("for i in range(n):\n for j in range(3): b[i] += a[i + j]", "stencil reduce"),
    ],
)
def test_python_patterns(python, body, expected):
    assert patterns(python(body)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for (i = n - 1; i >= 0; i--) a[i] = square(b[i]);", "map"),
        ("for (i = 0; i <= n; i += 2) a[i] = a[i + 1];", "map"),
        ("for (size_t q = 0; q != n; ++q) s = fmax(s, fabs(a[q]));", "reduce"),
        ("i = 0; while (i < n) { s += a[i]; i++; }", "reduce"),
        ("do { s += a[n]; } while (--n);", "sequential"),
        ("for (i = 0; i < n; i++) { a[i] = 0; i += k[i]; }", "sequential"),
        ("for (i = 0; i < n; i++) if (a[i] > 0) n--;", "sequential"),
        ("for (i = 0; i < k[0]; i++) k[i] = 0;", "sequential"),
        ("for (i = 0, j = n - 1; i < n; i++, j--) b[j] = a[i];", "map"),
        ("for (i = 0; i < n; i++) *b++ = *a++;", "map"),
        ("j = 0; for (i = 0; i < n; i++) if (a[i] > 0) b[j++] = a[i];", "filter"),
        ("for (i = 0; i < n; i++) k[(int) a[i]]++;", "group_by"),
        ("for (i = 1; i < n; i++) a[i] += a[i - 1];", "scan"),
        ("for (i = 0; i < n; i++) if (a[i] < s) { s = a[i]; j = i; } k[0] = j;", "reduce"),
        ("for (i = 0; i < n; i++) for (j = 0; j < m; j++) a[i * m + j] = 0;", "map map"),
        ("for (i = 1; i <= n; i++) for (j = 1; j <= m; j++) a[i * (m + 2) + j] = 0;", "map map"),
        ("for (i = 0; i < n; i++) for (j = 0; j < n; j++) a[i * m + j] = 0;", "sequential map"),
        ("for (i = 0; i < n; i++) { double *row = a + i * m; for (j = 0; j < m; j++) row[j] = 0; }", "map map"),
        ("for (i = 0; i < n; i++) { double *row = A[i]; for (j = 1; j < m; j++) row[j] /= row[0]; }", "map map"),
        ("double *next = a + 1; for (i = 0; i < n; i++) next[i] = a[i] * a[i];", "sequential"),
        ("for (i = 0; i < n; i++) { double t[2]; t[0] = a[i]; t[1] = 1; b[i] = t[k[i]]; }", "map"),
        ("for (i = 0; i < n; i++) { static double t; b[i] = t; t = a[i]; }", "sequential"),
        ("double *q = &s; for (i = 0; i < n; i++) { b[i] = *q; s = a[i]; }", "sequential"),
        ("for (i = 0; i < n; i++) p[i].x = p[i + 1].y;", "map"),
        ("for (i = 0; i < n; i++) p[i].u.i = p[i + 1].u.f;", "sequential"),
        ("for (i = 0; i < n; i++) p[i] = p[i + 1];", "sequential"),
        ("for (i = 0; i < p->n; i++) p->data[i] *= 2;", "map"),
        ("for (i = 0; i < n; i++) clear(a, i);", "map"),
        ("for (i = 0; i < n; i++) clear(a, m);", "sequential"),
        ("unsigned char at = 0; for (i = 0; i < n; i++) a[at++] = 0;", "sequential"),
        ("for (i = 0; i < n; i++) ((char *) a)[i] = a[i];", "sequential"),
        ("for (i = 0; i < n; i++) switch (k[i]) { case 0: a[i] = 1; break; default: a[i] = 2; }", "map"),
        ("for (i = 0; i < n; i++) if (a[i] < 0) goto end; end:;", "sequential"),
        ("for (i = 0; i < n; i++) { if (a[i] < 0) continue; if (a[i] > 9) break; a[i] = 0; }", "sequential"),
        ('for (i = 0; i < n; i++) printf("%f", a[i]);', "sequential"),
        ("for (i = 0; i < n; i++) a[i] = rand();", "sequential"),
        ("for (i = 1; i < n; i++) { point t = p[i - 1]; p[i].y = t.y * t.y; }", "sequential"),
        ("for (i = 1; i < n; i++) p[i].y = height(p[i - 1]) * 2;", "sequential"),
        ("for (i = 0; i < n; i++) { point t = p[i]; t.x += 1; a[i] = t.x * height(t); }", "map"),
        ("for (i = 0; i < n; i++) { point t = p[0]; t.data[0] = i; }", "sequential"),
        ("double *q = &A[0][0]; for (i = 1; i < n; i++) A[i][0] = q[(i - 1) * m] * 2;", "sequential"),
        ("void *v = a; float *g = v; double *d = (double *)v; for (i = 0; i < n; i++) d[i] = g[i];", "sequential"),
        ("int NONE = m; for (i = 0; i < n; i++) a[i + NONE] = a[i] * 2;", "sequential"),
        ("double (*exp)(double) = 0; for (i = 0; i < n; i++) a[i] = exp(a[i]);", "sequential"),
        ("for (i = 0; i + 1 < n; i += 2) a[i] = a[i + 1];", "map"),
        ("double complex z[9]; for (i = 0; i < 9; i++) z[i] = cexp(I * a[i]);", "map"),
    ],
)
def test_c_patterns(c, body, expected):
    assert patterns(c(body)) == expected


def test_the_target_of_an_increment_is_found_once(c):
    """Twice would take a time that doubles with each level, and move `j` by 2 a round."""
    nested = "k[" * 28 + "i" + "]++" * 28
    assert patterns(c(f"for (i = 0; i < n; i++) a[i] = {nested};")) == "sequential"
    assert patterns(c("j = 0; for (i = 0; i < n; i++) { b[i] = a[j++]++; a[i] += 1; }")) == "map"


def test_a_dependence_has_both_accesses_and_its_vectors(python):
    outer, inner = python("for i in range(2, n):\n for j in range(m):\n  t = A[i - 2, j + 1]\n  A[i, j] = t * t")
    assert outer["dependence"] == {
        "kind": "flow",
        "source": {"text": "A[i, j]", "line": 7, "writes": True},
        "sink": {"text": "A[i - 2, j + 1]", "line": 6, "writes": False},
        "direction": ["<", ">"],
        "distance": [2, -1],
    }
    assert "A[i, j]" in outer["reason"] and "A[i - 2, j + 1]" in outer["reason"]
    assert (inner["pattern"], inner["dependence"], kinds(outer)) == ("map", None, [])


@pytest.mark.parametrize(
    ("body", "test"),
    [
        ("for i in range(n): a[2 * i] = a[2 * i + 1]", "GCD"),
        ("for i in range(10): a[i + 10] = a[i]", "Banerjee"),
        ("for i in range(n): a[i + n] = a[i]", "Banerjee"),
        ("for i in range(4): a[7 * i + 5] = a[3 * i + 1]", "exact"),
    ],
)
def test_the_cheapest_test_that_decides_is_named(python, body, test):
    assert test in python(body)[0]["reason"]


def test_assumptions_are_stated(c, python, advise):
    assert "`b` does not overlap" in c("for (i = 0; i < n; i++) b[i] = a[i];")[0]["reason"]
    assert "points to" in c("for (i = 0; i < n; i++) R[i][0] = 0;")[0]["reason"]
    assert not c("double *t = malloc(8 * n); for (i = 0; i < n; i++) t[i] = a[i];")[0]["assumptions"]
    assert not advise(
        "void f(int n, int *restrict a, int *b) { for (int i = 0; i < n; i++) a[i] = b[i]; }", "r.c"
    ).loops[0]["assumptions"]
    assert python("for i in range(m, n): a[i] = 0")[0]["assumptions"] == ["no subscript of `a` is negative"]
    assert not python("for i in range(n): a[i] = 0")[0]["assumptions"]


def test_what_may_share_memory_unseen_is_assumed_apart(c, python):
    def assumed(loops):
        return "; ".join(loops[0]["assumptions"])

    assert "`level`" in assumed(c("for (i = 0; i < n; i++) a[i] = level + 1;"))
    assert not assumed(c("for (i = 0; i < n; i++) k[i] = level + 1;"))
    copying = "for (i = 0; i < 9; i++) last[i] = own[i] * 2;"
    assert "`own`" in assumed(c("double own[9]; keep(own);" + copying)) and not assumed(c("double own[9];" + copying))
    assert "`row` is a number" in assumed(python("for i in range(1, n):\n row = a[i]\n row *= a[i - 1]"))
    assert "`d` points to" in assumed(python("d = [[0] * n] * n\nfor i in range(n): d[i][0] = i"))


def test_a_condition_with_effects_is_not_taken_for_a_break(c):
    assert "break" not in c('while (scanf("%d", &i), n--) {}')[0]["reason"] + c("while (n--) {}")[0]["reason"]


def test_measures_and_placement(python):
    product = python("for i in range(n):\n for j in range(m):\n  for q in range(n): B[i, j] += A[i, q] * A[q, j]")[0]
    assert (product["parallelism"], product["intensity_grows"], product["divergence"]) == ("n * m", True, "none")
    (added,) = python("for i in range(n): c[i] = a[i] + b[i]")
    assert (added["intensity"], added["intensity_grows"], added["placement"]) == (0.0417, False, "device")
    (short,) = python("for i in range(3): c[i] = a[i]")
    assert (short["parallelism"], short["placement"]) == ("3", "host")
    assert python("for i in range(n):\n if a[i] < 0: a[i] = 0")[0]["divergence"] == "low"
    uneven = python("for i in range(n):\n x = a[i]\n while x > 1: x = math.sqrt(x) - 1\n a[i] = x")[0]
    assert (uneven["divergence"], uneven["divergence_line"], uneven["placement"]) == ("high", 6, "host")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for i in range(1, n):\n for j in range(m): A[i, j] = A[i - 1, j] / 2", ["interchange"]),
        ("for j in range(m):\n for i in range(n): A[i, j] = 0", ["interchange"]),
        ("for j in range(1, m):\n for i in range(n): A[i, j] = A[i + 1, j - 1] / 2", []),
        ("for i in range(1, n):\n b[i] = math.exp(c[i])\n a[i] = a[i - 1] / b[i]", ["fission"]),
        ("for i in range(1, n):\n a[i] = b[i]\n c[i] = a[i - 1]", ["fission"]),
        ("for i in range(1, n):\n a[i] = b[i - 1]\n b[i] = a[i] / 2", []),
        ("for i in range(n): a[i] = b[i]\nfor j in range(n): c[j] = a[j]", ["fusion"]),
        ("for i in range(n): a[i] = b[i]\nfor j in range(n): c[j] = a[j + 1]", []),
        ("for i in range(n):\n for q in range(n):\n  for j in range(n): B[i, j] += A[i, q] * A[q, j]", ["tiling"]),
        ("for i in range(n):\n for j in range(n): B[i, j] = A[j, i]", ["tiling"]),
        (
            "for i in range(n):\n for j in range(m): a[j] = A[i, j]\n for j in range(m): B[i, j] = a[j]",
            ["privatisation"],
        ),
        ("for i in range(n):\n for j in range(m): B[i, j] = a[j]\n for j in range(m): a[j] = A[i, j]", []),
        ("for i in range(n): t = a[i]; b[i] = t * t", ["privatisation"]),
        ("for i in range(n): b[k[i]] += 1", ["privatisation"]),
    ],
)
def test_transformations_are_suggested_where_they_are_legal(python, body, expected):
    assert kinds(python(body)[0]) == expected


def test_a_device_pattern_that_feeds_a_host_pattern_gets_a_pipeline(python):
    made, used = python("for i in range(n): b[i] = math.exp(a[i])\nfor i in range(n): s += b[i]")
    assert (made["pipeline"]["device_line"], made["pipeline"]["host_line"], used["pipeline"]) == (4, 5, None)
    assert "three stages" in made["pipeline"]["detail"]
    made, _ = python("for i in range(n): b[i] = math.exp(a[i])\nfor i in range(n): s += b[k[i]]")
    assert "makes all of `b` before" in made["pipeline"]["detail"]
    assert "split the loop" in python("for i in range(n): s += math.exp(a[i])")[0]["pipeline"]["detail"]
    assert python("for i in range(n): b[i] = a[i]\nfor i in range(n): s += c[i]")[0]["pipeline"] is None


def test_the_file_is_never_run(advise, tmp_path):
    source = f"""
        open({str(tmp_path / "ran")!r}, "w")
        class Grid:
            def clear(self):
                for i in range(self.n):
                    self.cells[i] = 0
        for i in range(10):
            print(i)
    """
    assert [(loop["function"], loop["pattern"]) for loop in advise(source).loops] == [
        ("clear", "map"),
        ("<module>", "sequential"),
    ]
    assert not (tmp_path / "ran").exists()


def test_the_command_preprocesses_and_keeps_the_lines(tmp_path):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers/sizes.h").write_text("#define EACH(i) \\\n  for (int i = 0; i < N; i++)\n")
    path = tmp_path / "-kernel.c"
    path.write_bytes(
        b'#include "sizes.h"\r\n/* caf\xe9\r\n */\r\nvoid f(double *a) {\r\n\tEACH(i) a[i] = 0; // \x1b[2J\r\n}\r\n'
    )
    command = [COMMAND, "advise", path, "-I", tmp_path / "headers", "-DN=4096"]
    (loop,) = json.loads(finish(start(*command, "--json"))[0])
    assert (loop["line"], loop["parallelism"], loop["placement"]) == (5, "4096", "device")
    text = finish(start(*command))[0]
    assert text.startswith(f"{path}:5:2: in f: map, for the device\n 5 | \tEACH(i)") and "\x1b" not in text
    assert "sizes.h" in (errors := finish(start(COMMAND, "advise", path), status=1)[1]) and "-I" in errors


def test_no_name_or_macro_passes_for_a_file_of_flags(advise, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flags.c").write_text("name -DN=3")
    source = "void f(double *a) { for (int i = 0; i < N; i++) a[i] = 0; }\n"
    with pytest.raises(gr.FormatError, match="file of flags"):
        advise(source, "@flags.c")
    with pytest.raises(ValueError, match="defines no macro"):
        advise(source, "source.c", define=["@flags.c"])


def test_plain_c_needs_no_compiler(tmp_path):
    environment, path = os.environ | {"CC": str(tmp_path / "absent")}, tmp_path / "plain.c"
    path.write_text(
        "#include <math.h>\nvoid f(int n, double *a) {\n  for (int i = 0; i < n; i++) a[i] = sqrt(a[i]);\n}\n"
    )
    assert ":3:3: in f: map" in finish(start(COMMAND, "advise", path, env=environment))[0]
    path.write_text("\n#define N 3\n")
    assert "line 2: this needs a preprocessor" in finish(start(COMMAND, "advise", path, env=environment), status=1)[1]


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("bad.py", "x = 1\ndef f(a):\n    for i in range(3)\n        a[i] = 0\n", "line 3: .*(write|check)"),
        ("bad.py", "x = 1\n\ndef f(a:\n    pass\n", "line 3"),
        ("bad.py", "def f(a):\n    x = 1\n      y = 2\n", "line 3: .*indentation"),
        ("bad.py", "for i in range(3):\nx = 1\n", "line 1: .*indent"),
        ("bad.py", "print 'x'\n", "line 1: .*Python 2"),
        ("bad.py", "x = 1\nbreak\n", "line 2: .*outside any loop"),
        ("bad.py", "\n\nx\0", "line 1: .*binary"),
        ("deep.py", "x = " + "-(" * 5000 + "1" + ")" * 5000, "line 1: .*nests deeper"),
        ("long.c", "int f(int x) {\nreturn x" + " + x" * 50_000 + "; }", "line 2: .*nests deeper"),
        ("bad.c", "#include <stdio.h>\nvoid f(int *a) {\n  a[0] = 1\n}\n", "line 3: .*punctuation"),
        ("bad.c", "void f(int *a) {\n  for (int i = 0; i < 3; i++ {\n  }\n}\n", "line 2"),
        ("notes.txt", "for", r"\.py, \.c"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_source_is_named_with_its_line(advise, name, source, message):
    with pytest.raises(gr.FormatError, match=f"{name}: .*{message}"):
        advise(source, name)


def test_a_missing_file_and_one_without_loops(advise, tmp_path):
    with pytest.raises(FileNotFoundError):
        gr.advise(tmp_path / "absent.c")
    assert advise("").loops == [] and advise("int x;", "empty.c").endswith("no loops\n")
