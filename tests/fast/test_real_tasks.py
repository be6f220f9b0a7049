"""A floor on the F1 of public tasks. The shipped weights were trained on them, so these are no figures of accuracy."""

import os
from pathlib import Path

import pytest
from test_fast_fitting import resolve

from training.tasks import read_task

FLOORS = {
    "abt_buy": 94,
    "amazon_google": 69,
    "autofj_hospital": 74,
    "cohen_business": 85,
    "dblp_acm_dirty": 97,
    "fodors_zagats": 98,
    "hindi_films": 96,
    "japanese_firms": 95,
    "locu_foursquare": 97,
    "screen_gutenberg_authors": 82,
    "wdc_phones": 96,
    "affiliations": 76,
    "asturias_suppliers": 93,
    "australia_suppliers_few": 82,
    "chicago_early_childhood": 95,
    "cora": 88,
    "nba_players_few": 82,
    "us_libraries_few": 96,
    "sbir_firms": 97,
    "splink_fake_1000": 96,
}


@pytest.mark.skipif("ERDUCK_DATA" not in os.environ, reason="ERDUCK_DATA names the folder of public tasks")
@pytest.mark.parametrize("task", FLOORS)
def test_a_public_task_keeps_its_accuracy(task):
    assert resolve(read_task(Path(os.environ["ERDUCK_DATA"]) / task))[1] >= FLOORS[task]
