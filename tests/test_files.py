import struct
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

import kmref
from kmref.files import digits, sources

X = np.array([[0.25, -1.5], [1.125, 2.0], [-0.75, 0.5], [3.0, 1e-05]])
KERNEL = kmref.RBF(1.3)
K = KERNEL(X)


def table(values, separator=","):
    return "".join(separator.join(map(repr, row)) + "\n" for row in values.tolist())


def r_table(values, separator, corner):
    header = corner + separator.join(f'"V{k + 1}"' for k in range(values.shape[1]))
    lines = table(values, separator).splitlines()
    return "\n".join([header, *(f'"{k + 1}"{separator}{line}' for k, line in enumerate(lines))])


def lettered(values):
    return pd.DataFrame(values, index=list("abcd")).rename_axis("name")


def read_back(frame):
    return pd.read_csv(StringIO(frame.to_csv()), dtype=str).astype(float)


WRITERS = {
    "plain": table,
    "spaces": lambda v: "  " + table(v, "   "),
    "padded": lambda v: table(v, ", "),
    "tabs": lambda v: table(v, "\t"),
    "pipes": lambda v: table(v, " | "),
    "decimal commas": lambda v: table(v, ";").replace(".", ","),
    "decimal commas and spaces": lambda v: table(v, " ").replace(".", ","),
    "quoted decimal commas": lambda v: pd.DataFrame(v).to_csv(decimal=","),
    "windows": lambda v: "\ufeff" + table(v).replace("\n", "\r\n").upper(),
    "empty rows": lambda v: "\n,,\n" + table(v).replace("\n", ",\n\n"),
    "title": lambda v: "Run 7 of 2024\n\n" + r_table(v, ",", '"",'),
    "padded title": lambda v: "Results,,,\n" + table(v),
    "margin": lambda v: "".join("," + line + "\n" for line in table(v).split()),
    "comment": lambda v: "# 4 2\n" + table(v, " "),
    "fortran": lambda v: table(v, " ").replace("e", "D"),
    "pandas": lambda v: pd.DataFrame(v).to_csv(),
    "pandas without index": lambda v: pd.DataFrame(v).to_csv(index=False),
    "pandas shuffled": lambda v: pd.DataFrame(v, index=[7, 3, 9, 1]).to_csv(),
    "pandas named index": lambda v: lettered(v).to_csv(),
    "class names": lambda v: pd.DataFrame(v).assign(kind=list("ppqq")).to_csv(),
    "blank row names": lambda v: lettered(v).add_prefix("x").rename(lambda _: "").to_csv(),
    "row names": lambda v: lettered(v).to_csv(header=False),
    "write.csv": lambda v: r_table(v, ",", '"",'),
    "write.table": lambda v: r_table(v, " ", ""),
    "write.table without a header": lambda v: r_table(v, " ", "").partition("\n")[2],
    "write.table of a subset": lambda v: r_table(v, "\t", "").replace('"2"', '"12"'),
    "pandas twice": lambda v: read_back(pd.DataFrame(v, index=[7, 3, 9, 1])).to_csv(),
    "pandas three times": lambda v: read_back(read_back(pd.DataFrame(v))).to_csv(index=False),
}


def read(folder, K_text, X_text, **options):
    (folder / "K.CSV").write_bytes(K_text.encode())
    (folder / "X.txt").write_bytes(X_text.encode())
    found = sources.readings(folder / "K.CSV"), sources.readings(folder / "X.txt", **options)
    return [each.values for each in sources.matched(*found, None, turn=True)[:2]]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_tables_as_they_are_saved(tmp_path, write):
    for texts in (write(K), write(X)), (table(K), write(X)), (write(K), table(X)):
        got_K, got_X = read(tmp_path, *texts)
        assert np.array_equal(got_K, K)
        assert np.array_equal(got_X, X)


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n1.5\n2\n4\n",
        "t\n0.5\n1.5\n2\n4\n",
        "0\n0.5\n1.5\n2\n4\n",
        ",0\n0,0.5\n1,1.5\n2,2\n3,4\n",
        "0.5,1.5,2,4\n",
        '"x"\n"1" 0.5\n"2" 1.5\n"3" 2\n"4" 4\n',
        '"x"\n"8" 0.5\n"2" 1.5\n"5" 2\n"4" 4\n',
        '"x"\n"8";0,5\n"2";1,5\n"5";2\n"4";4\n',
        '"x" "kind"\n"8" 0.5 "a"\n"2" 1.5 "a"\n"5" 2 "b"\n"4" 4 "b"\n',
        ",Unnamed: 0,x\n0,8,0.5\n1,2,1.5\n2,5,2\n3,4,4\n",
        '"0,5"\n"1,5"\n2\n4\n',
    ],
)
def test_points_on_a_line(tmp_path, text):
    assert read(tmp_path, table(K), text)[1].tolist() == [[0.5], [1.5], [2], [4]]


def test_a_counting_column_of_a_matrix_is_settled_by_the_shapes(tmp_path):
    assert np.array_equal(read(tmp_path, pd.DataFrame(K).to_csv(header=False), table(X))[0], K)


@pytest.mark.parametrize(
    ("text", "cause", "options", "first"),
    [
        ("0,.5\n1,.6\n2,.7\n3,.8", "--point-labels rows", {"labels": "rows"}, [0.5]),
        ("0,.5\n1,.6\n2,.7\n3,.8", "--point-labels none", {"labels": "none"}, [0, 0.5]),
        ("id,x\n1,.5\n2,.6\n3,.7\n4,.8", "--point-labels both", {"labels": "both"}, [0.5]),
        ("x\n8 .5\n2 .6\n5 .7\n4 .8", "--point-labels both", {"labels": "both"}, [0.5]),
        ("0,125\n1,5\n2\n4,25", "one number or two", {"decimal": ","}, [0.125]),
        ("7,125\n1,500\n2,300\n4,250", "one number or two", {"decimal": "."}, [7, 125]),
        ("1,250;2\n3;4\n5;6\n7;8", "thousands", {"decimal": ","}, [1.25, 2]),
        ("1,250;2\n3;4\n5;6\n7;8", "thousands", {"decimal": "."}, [1250, 2]),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(tmp_path, text, cause, options, first):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, table(K), text)
    assert read(tmp_path, table(K), text, **options)[1][0].tolist() == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table"),
        ("x,y\n", "no table"),
        ("1.5,2\n3.5\n5,6\n7,8", "line 2 .* have 2 cells, and this has 1"),
        ("1.5,2,1\n3,,1\n5,6,1\n7,8,1", "line 2, column 2: the cell is empty"),
        ("1.5,2\n3,4_0\n5,6\n7,8", "line 2, column 2: '4_0' is not a number"),
        ("1.5,2,True\n3,4,True\n5,6,False\n7,8,True", "column 3: 'True'"),
        ("#N/A,2.5\n3,4\n5,6\n7,8", "line 1, column 1: '#N/A'"),
        ("id,x,y,z\na,n/a,2.5,1\nb,3,4,1\nc,5,6,1\nd,7,8,1", "line 2, column 2: 'n/a'"),
        ("x,y\n,2.5\n3,4\n5,6\n7,8", "line 2, column 1: the cell is empty"),
        ("x,y,z\n1.5,2,\n3,4,\n5,6,\n7,8,", "the column 'z' has no values"),
        ("1.5;2\n3,5;4\n5;6\n7;8", "line 2, column 1: '3,5' is not a number with the decimal"),
        ("1.5,2\n3,4\n5,6\n7,8\nTotal,20", "line 5, column 1: 'Total'"),
        (",x,y\na,1.5,2\nb,3,4\nc,5,6\nd,7,8\nTotal,16.5,20", "line 6: 'Total' holds the totals"),
        (",x,y\na,1.5,2\nb,3,4\nc,5,6\nd,7,8\nSumme,16.5,20", "'Summe'. holds totals, remove"),
        ("1.5,2\n3,4\n5,6", "must be 3 × 3"),
    ],
)
def test_a_damaged_table_names_the_place(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, table(K), text)


def test_another_encoding(tmp_path):
    (tmp_path / "K.txt").write_text(table(K, "\t"), "utf-16")
    with pytest.raises(ValueError, match="--encoding"):
        kmref.audit(tmp_path / "K.txt", KERNEL, X)
    assert kmref.audit(tmp_path / "K.txt", KERNEL, X, encoding="utf-16")


def test_columns_in_another_order(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b"])
    frame[["b", "a"]].to_csv(tmp_path / "Z.csv")
    with pytest.raises(ValueError, match="has the columns"):
        kmref.audit(K, KERNEL, frame, tmp_path / "Z.csv")


def test_named_points_in_another_order(tmp_path):
    named = lettered(K).set_axis(list("abcd"), axis=1)
    with pytest.raises(ValueError, match=r"K.CSV has the rows a, b, c, d but .* rows d, c, b, a"):
        read(tmp_path, named.to_csv(), lettered(X)[::-1].to_csv())
    with pytest.raises(ValueError, match="has the columns b, a, c, d"):
        read(tmp_path, named[list("bacd")].to_csv(), table(X))
    shuffled = pd.DataFrame(X, index=[2, 0, 3, 1]).to_csv()
    assert np.array_equal(read(tmp_path, pd.DataFrame(K).to_csv(), shuffled)[1], X)


@pytest.mark.parametrize("name", ["run.npz", "run.mat", "RUN.MAT"])
def test_several_variables(tmp_path, name):
    path, variables = tmp_path / name, {"K": K.astype("f4"), "X": X}
    with path.open("wb") as stream:
        np.savez(stream, **variables) if "npz" in name else io.savemat(stream, variables)
    assert kmref.audit(f"{path}:K", KERNEL, f"{path}:X").precision.dtype == "float32"
    for source in (path, f"{path}:G"):
        with pytest.raises(ValueError, match="one of K, X"):
            kmref.audit(source, KERNEL, X)


def test_the_matrix_settles_whether_short_pairs_are_fractions(tmp_path):
    (path := tmp_path / "X.csv").write_text("3,4\n1,2\n2,7\n0,5\n")
    assert "decimal commas" in str(
        report := kmref.audit(KERNEL([3.4, 1.2, 2.7, 0.5]), KERNEL, path)
    )
    assert report and kmref.audit(KERNEL([[3, 4], [1, 2], [2, 7], [0, 5]]), KERNEL, path)
    assert kmref.audit(K, KERNEL, path).verdict == "wrong"


def test_a_frame_that_holds_its_old_row_names():
    points = read_back(pd.DataFrame(X, index=[7, 3, 9, 1]))
    report = kmref.audit(read_back(pd.DataFrame(K)), KERNEL, points)
    assert report.verdict == "right" and "without Unnamed: 0" in str(report)
    assert kmref.audit(KERNEL(points), KERNEL, points, point_labels="none")


def test_the_levels_of_an_index_are_not_coordinates(tmp_path):
    pd.DataFrame(X, index=[[1, 1, 2, 2], [1, 2, 1, 2]], columns=["a", "b"]).to_csv(tmp_path / "X")
    assert kmref.audit(K, KERNEL, tmp_path / "X").verdict == "right"


@pytest.mark.parametrize("index", [None, [7, 3, 9, 1]])
def test_a_column_that_numbers_the_rows_is_not_held_against_the_matrix(tmp_path, index):
    pd.DataFrame(X, index).reset_index().to_csv(tmp_path / "X.csv")
    report = kmref.audit(K, KERNEL, tmp_path / "X.csv")
    assert report.verdict == "undecided" and "may number the rows" in report.reason


def matlab_string(name):
    """A variable of MATLAB's class `string`, which SciPy cannot write: an opaque object."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def array(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)) + b"".join(parts))

    def column(kind, stored, data):
        return array(
            kind, element(5, struct.pack("<ii", 6, 1)), element(1, b""), element(stored, data)
        )

    names = (element(1, word) for word in (name, b"MCOS", b"string"))
    reference = column(13, 6, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1))
    return array(17, *names, reference) + column(9, 2, bytes(6))  # then the objects' own data


@pytest.mark.parametrize("objects", [b"", matlab_string(b"title") + matlab_string(b"unit")])
def test_a_matlab_file_may_hold_other_things(tmp_path, objects):
    path = tmp_path / "run.mat"
    io.savemat(path, {"note": "text", "options": {"a": 1}, "K": K}, do_compression=True)
    whole = path.read_bytes()
    path.write_bytes(whole[:128] + objects + whole[128:])
    assert kmref.audit(path, KERNEL, X)
    assert kmref.audit(f"{path}:K", KERNEL, X)
    with pytest.raises(ValueError, match=r"no numbers named 'note'.* one of K$"):
        kmref.audit(f"{path}:note", KERNEL, X)


def test_matlab_vectors_and_sparse_matrices(tmp_path):
    io.savemat(tmp_path / "x.mat", {"x": X[:, 0]})
    io.savemat(tmp_path / "K.mat", {"K": sparse.csc_array(KERNEL(X[:, 0]))})
    assert kmref.audit(tmp_path / "K.mat", KERNEL, tmp_path / "x.mat")


def test_files_that_are_not_read(tmp_path):
    (tmp_path / "new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400))
    (tmp_path / "K.xlsx").write_bytes(b"PK")
    np.save(tmp_path / "objects.npy", K.astype(object))
    np.savez(tmp_path / "objects.npz", K.astype(object))
    causes = {"new.mat": "v7.3", "K.xlsx": "CSV", "objects.npy": "objects", "objects.npz": "Object"}
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            kmref.audit(tmp_path / name, KERNEL, X)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat"])
def test_a_file_that_was_cut_short(tmp_path, suffix):
    path = tmp_path / f"K{suffix}"
    {".npy": np.save, ".npz": np.savez, ".mat": lambda p, v: io.savemat(p, {"K": v})}[suffix](
        path, K
    )
    whole = path.read_bytes()
    for length in range(0, len(whole) - 8, 13):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=path.name):
            kmref.audit(path, KERNEL, X)


@given(st.text(',;\t "\n.-e019ax', max_size=40))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text)
    try:
        assert all(each.values.size for each in sources.readings(path))
    except ValueError as error:
        assert "any.csv" in str(error)


def spreadsheet(value):
    """The General format: 11 characters, and 6 digits with an exponent."""
    if not 1e-4 <= abs(value) < 1e11:
        return f"{value:.5e}"
    return f"{value:.{max(10 - len(str(int(abs(value)))), 0)}f}"


def saved_again(value):
    return spreadsheet(float(f"{value:.9e}"))


@pytest.mark.parametrize("form", ["%.4f", "%.5g", "%.15g", "%.6e", "%g", spreadsheet, saved_again])
@pytest.mark.parametrize("powers", [(-1, 0), (-12, 0), (-7, 7), (5, 9)])
def test_the_inferred_digits_cover_the_loss_and_little_more(form, powers):
    values = 10 ** np.random.default_rng(0).uniform(*powers, 400)
    texts = [form(value) if callable(form) else form % value for value in values]
    printed = np.array(texts, dtype=float)
    units = digits.of_matrix(printed, digits.shown(np.array(texts, dtype="S"))).evident
    lost = (np.abs(printed - values) - np.spacing(values)) / units
    assert 0.5 < lost.max() <= 1
