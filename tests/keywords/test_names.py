from ms_finkw.keywords.candidates import is_company, name_evidence
from ms_finkw.text.stream import segment_all


def test_companies_are_told_from_kinds_of_company_and_from_terms():
    companies = ["万科", "宝钢", "招商银行", "中信证券", "*st舜船", "远东发展有限公司"]
    terms = ["牛市", "商业银行", "证券公司", "货币基金", "科技", "港股"]
    text = "万科(000002)与宝钢（600019），某科技股份有限公司，各商业银行，" + "，".join(
        companies + terms
    )
    stream = segment_all([text], companies + terms)
    evidence = name_evidence(stream).values()

    def verdict(word):
        number = stream.index[word]
        return is_company(word, len(stream.places(number)), *(x[number] for x in evidence))

    assert list(filter(verdict, companies + terms)) == companies
