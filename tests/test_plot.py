import sys

import numpy as np
import pytest

from spudref import InputError, UnresolvedWarning, plot, recover, simulate

pyplot = pytest.importorskip("matplotlib.pyplot")
Y, A, X = simulate(6, k=2)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def images(figure):
    return [image.get_array().filled(np.nan) for panel in figure.axes for image in panel.images]


def test_atoms_are_drawn_whatever_their_scale():
    (drawn,) = images(plot.plot_atoms(A * [0, 1e-200, 1, 1, 1, 1e200]))
    np.testing.assert_allclose(drawn, A / np.abs(A).max(axis=0) * [0, 1, 1, 1, 1, 1])


@pytest.mark.parametrize("order", ["F", "C"])
def test_tiles_undo_the_flattening(order):
    patch = np.array([[1, 2, 3], [4, 5, 6]]) / 6
    atoms = np.outer(patch.ravel(order), [1, -1, 1])
    (mosaic,) = images(plot.plot_tiles(atoms, (2, 3), order=order))
    np.testing.assert_equal(mosaic[1:3, 1:4], patch)
    np.testing.assert_equal(mosaic[1:3, 5:8], -patch)
    assert np.isnan(mosaic[3:, 4:]).all()


@pytest.mark.parametrize("options", [{}, {"shape": (2, 2)}, {"shape": 6}, {"shape": (-2, -3)}])
def test_tiles_need_a_shape_that_fits(options):
    with pytest.raises(InputError, match="shape"):
        plot.plot_tiles(A, **options)


def test_the_pattern_loses_no_nonzero_however_wide():
    np.testing.assert_equal(images(plot.plot_pattern(X))[0], X != 0)
    wide = np.zeros((3, 60_000))
    wide[1, 30_001] = 1e-300
    (drawn,) = images(plot.plot_pattern(wide))
    assert np.argwhere(drawn).tolist() == [[1, 300]]


@pytest.mark.parametrize("shape", [(3, 900), (3, 1501), (300, 5)])
def test_merged_cells_are_all_of_one_size_and_in_their_place(shape):
    X = np.zeros(shape)
    X[0, 0] = X[-1, -1] = X[shape[0] // 3, shape[1] // 3] = 1
    panel = plot.plot_pattern(X).axes[0]
    (drawn,) = images(panel.figure)
    assert len(set(drawn[drawn > 0])) == 1
    _, right, bottom, _ = panel.images[0].get_extent()
    cell = np.array([bottom - 0.5, right - 0.5]) / drawn.shape
    np.testing.assert_equal(np.argwhere(drawn), np.argwhere(X) // cell)
    assert (panel.get_ylim()[0], panel.get_xlim()[1]) == (shape[0] + 0.5, shape[1] + 0.5)


def test_a_comparison_undoes_order_and_scale_and_finds_the_wrong_atom():
    estimate = A.copy()
    estimate[:, 1] += 0.01
    figure = plot.plot_comparison(-3 * estimate[:, ::-1], A)
    reference, aligned, difference = images(figure)
    np.testing.assert_allclose(aligned, reference, atol=0.05)
    assert np.flatnonzero(np.abs(difference).max(axis=0) > 1e-12).tolist() == [1]
    assert figure.axes[3].lines[0].get_ydata().argmax() == 1


def test_a_result_shows_its_status():
    assert plot.plot_result(recover(Y)).get_suptitle().startswith("Exact")
    with pytest.warns(UnresolvedWarning):
        figure = plot.plot_result(recover(np.random.default_rng(0).standard_normal((4, 50))))
    assert figure.get_suptitle().startswith("Unresolved")
    assert figure.axes[2].get_title() == "Orange: not\nreproducible"


def test_a_figure_replaces_a_file_only_if_told_to(tmp_path):
    path = tmp_path / "atoms.PDF"
    path.write_text("mine")
    figure = plot.plot_comparison(np.eye(1), np.eye(1))
    with pytest.raises(InputError, match="already exists"):
        plot.save_figure(figure, path, overwrite=False)
    plot.save_figure(figure, path, overwrite=True)
    assert path.read_bytes().startswith(b"%PDF")


def test_problems_are_found_before_anything_is_drawn(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="does not name a picture"):
        plot.check_plot_path(tmp_path / "out.mat", overwrite=True)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"pip install.*\[plot\]"):
        plot.check_plot_path(tmp_path / "out.png", overwrite=True)
    with pytest.raises(ImportError, match=r"pip install.*\[plot\]"):
        plot.plot_atoms(A)


def test_tiles_with_no_shape_blame_no_shape():
    with pytest.raises(InputError, match="8 entries do not make square tiles"):
        plot.plot_tiles(np.eye(8))
