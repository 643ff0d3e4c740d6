import pytest

from mpxface.exceptions import InputError
from mpxface.reproduction import PAPERS
from mpxface.reproduction._measures import MEASURES
from mpxface.reproduction._models import build
from mpxface.reproduction._sources import SOURCES
from mpxface.reproduction._tables import read_published

each_paper = pytest.mark.parametrize("paper", PAPERS.values(), ids=PAPERS)


@each_paper
def test_every_published_figure_has_an_experiment_and_our_own_tables_have_none(paper):
    published = read_published(paper.name)
    assert set(published) == {table.name for table in paper.tables if not table.extra}
    for table in paper.select([]):
        entry = published[table.name]
        assert entry.figures or entry.claim
        assert set(entry.figures) <= set(table.cells())


@each_paper
def test_every_experiment_names_things_that_exist(paper):
    experiments = {each for table in paper.tables for each in table.cells().values()}
    assert {experiment.measure for experiment in experiments} <= set(MEASURES)
    assert {experiment.data.source for experiment in experiments} <= set(SOURCES)
    for model in {experiment.model for experiment in experiments}:
        parameters = build(model, 7, 1, "cpu").get_params()
        assert {parameters[name] for name in parameters if name.endswith("random_state")} <= {7}


def test_the_thesis_prints_the_same_figure_wherever_we_declare_the_same_experiment():
    published, figures = read_published("macropixel"), {}
    for table in PAPERS["macropixel"].select([f"5.{n}" for n in range(4, 14)]):
        assert set(published[table.name].figures) == set(table.cells())
        for place, experiment in table.cells().items():
            figure = published[table.name].figures[place]
            assert figures.setdefault(experiment, figure) == figure


def test_table_5_7_adds_up_to_the_differences_that_the_thesis_prints():
    figures = read_published("macropixel")["5.7"].figures
    sums = {x: sum(figures[f"X={x}", str(n)] for n in range(2, 9)) for x in (100, 25, 50, 200)}
    differences = [sums[100] - sums[x] for x in (25, 50, 200)]
    assert differences == pytest.approx([-0.2454, -0.1539, -0.1571], abs=3e-4)


def test_tables_are_named_as_people_write_them():
    chosen = PAPERS["sparse-binary"].select([1, "Figure 2", "fig. 4A", "Table 1"])
    assert [table.name for table in chosen] == ["1", "fig2", "fig4a"]
    with pytest.raises(InputError, match=r"no table '5\.1'. Choose from 5\.4, 5\.5"):
        PAPERS["macropixel"].select([5.1])
