import pytest

from ms_finkw import InputError
from ms_finkw.inputs.search import read_search

LONG = (
    "date,keyword,value\n2021-03-01,A股,1\n2021-03-02,ａ股,2\n"
    "2021-03-01,牛市,3\n2021-03-02,牛市,4\n"
)
EXPECTED = {"A股": [1, 2], "牛市": [3, 4]}


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        "日期,牛市,Ａ股,area,备注\n2021/3/2,4,2,0,已核对\n2021/3/1,3,1,0,\n",
        "keyword,type,date,index\n['A股'],all,2021-03-01,1\n['A股'],all,2021-03-02,2\n"
        "['A股'],pc,2021-03-02,9\n['牛市'],all,2021-03-01,3\n['牛市'],all,2021-03-02,4\n",
    ],
)
def test_long_and_wide(file, text):
    assert read_search([file("search.csv", text)]).to_dict("list") == EXPECTED


def test_a_folder_with_a_file_for_each_word(file, tmp_path):
    file("A股.csv", "date,value\n2021-03-01,1\n2021-03-02,2\n")
    file("牛市.csv", "date,value\n2021-03-01,3\n2021-03-02,4\n")
    assert read_search([tmp_path]).to_dict("list") == EXPECTED


def test_two_values_for_one_day(file):
    with pytest.raises(InputError, match="2021-03-02 牛市 has two different values"):
        read_search([file("search.csv", LONG + "2021-03-02,牛市,5\n")])
