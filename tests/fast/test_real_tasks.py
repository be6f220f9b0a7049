"""A floor on the F1 of public tasks. The shipped weights were trained on them, so these are no figures of accuracy."""

import os
from pathlib import Path

import pytest
from test_fast_fitting import resolve

from training.tasks import read_task

FLOORS = {
    "abt_buy": 94,
    "amazon_google": 69,
    "autofj_hospital": 75,
    "cohen_business": 85,
    "dblp_acm_dirty": 97,
    "fodors_zagats": 98,
    "hindi_films": 95,
    "japanese_firms": 91,
    "locu_foursquare": 96,
    "screen_gutenberg_authors": 83,
    "wdc_phones": 87,
    "affiliations": 77,
    "asturias_suppliers": 93,
    "australia_suppliers_few": 72,
    "chicago_early_childhood": 94,
    "cora": 84,
    "nba_players_few": 81,
    "nfl_player_names_few": 89,
    "sbir_firms": 97,
    "splink_fake_1000": 90,
}


@pytest.mark.skipif("ERDUCK_DATA" not in os.environ, reason="ERDUCK_DATA names the folder of public tasks")
@pytest.mark.parametrize("task", FLOORS)
def test_a_public_task_keeps_its_accuracy(task):
    assert resolve(read_task(Path(os.environ["ERDUCK_DATA"]) / task))[1] >= FLOORS[task]
