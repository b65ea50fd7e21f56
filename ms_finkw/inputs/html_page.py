"""Extracting the titles, paragraphs and links of a saved web page."""

import re

import lxml.etree
import lxml.html

NOT_TEXT = ("script", "style", "noscript", "template", "nav", "aside", "footer", "select", "math")
BLOCKS = (
    *("p", "div", "br", "li", "dt", "dd", "tr", "td", "th", "blockquote", "pre", "section"),
    *("article", "header", "figcaption", "h1", "h2", "h3", "h4", "h5", "h6"),
)
# The CSS classes of an entry's text and of its clutter, in old and new Baidu Baike and MediaWiki.
ENTRY = re.compile(r"para(_[\w-]+)?|mw-parser-output")
CLUTTER = re.compile(
    r"sup--normal|supWrap_[\w-]+|references?|reflist|navbox|mw-editsection|hatnote"
)
MIN_ENTRY_SHARE = 0.1  # if the entry has less of the page's text, its class means something else
MOSTLY_LINKS = 0.8
BREAK = "\u2029"


def parse_html(markup: str) -> lxml.html.HtmlElement:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    try:
        return lxml.html.document_fromstring(markup.encode(), parser)
    except lxml.etree.ParserError:  # which only an empty page raises
        return lxml.html.Element("html")


def page_text(markup: str) -> tuple[list[str], list[str]]:
    """Return a page's titles and its paragraphs."""
    page = parse_html(markup)
    titles = [element.text_content().strip() for element in page.xpath("(//h1)[1]|//head/title")]
    _declutter(page)
    for element in page.iter(*BLOCKS):
        element.text, element.tail = BREAK + (element.text or ""), BREAK + (element.tail or "")
    text = BREAK.join(part.text_content() for part in _of_class(page, ENTRY))
    if len(text) < MIN_ENTRY_SHARE * len("".join(page.text_content().split())):
        text = page.text_content()
    # HTML shows a line break as a space, which is not wanted between Chinese characters.
    text = re.sub(r"(?<=[^\x00-\x7f])[ \t\r]*\n[ \t\r\n]*(?=[^\x00-\x7f])", "", text)
    return titles, [" ".join(line.split()) for line in text.split(BREAK)]


def page_links(markup: str) -> list[str]:
    """Return the addresses of the links in a page's main text."""
    _declutter(page := parse_html(markup))
    return list(map(str, page.xpath("//a/@href")))


def _declutter(page: lxml.html.HtmlElement) -> None:
    """Remove from the page, in place, what is not its text, such as menus and link lists."""
    for element in [*page.iter("head", *NOT_TEXT), *_of_class(page, CLUTTER)]:
        if element.getparent() is not None:
            element.drop_tree()
    for element in list(page.iter("ul", "ol", "dl")):  # menus, and lists of other articles
        links = sum(len(link.text_content().strip()) for link in element.iter("a"))
        if links > MOSTLY_LINKS * len("".join(element.text_content().split())):
            element.drop_tree()


def _of_class(page: lxml.html.HtmlElement, names: re.Pattern[str]) -> list[lxml.html.HtmlElement]:
    """Return the elements with a CSS class that matches ``names``."""
    return [x for x in page.xpath("//*[@class]") if any(map(names.fullmatch, x.classes))]
