// A click on a column's name sorts by it, and another click turns the order round.
for (const header of document.querySelectorAll(".sortable th")) {
  header.tabIndex = 0;
  header.onkeydown = (event) => event.key === "Enter" && header.click();
  header.onclick = () => {
    const body = header.closest("table").tBodies[0];
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";

    const text = (row) => row.cells[header.cellIndex].textContent;
    const order = header.classList.contains("number")
      ? (a, b) => parseFloat(a) - parseFloat(b)
      : new Intl.Collator("zh", { numeric: true }).compare;
    const emptyLast = (a, b) => !a - !b || sign * order(a, b);
    body.append(...[...body.rows].sort((a, b) => emptyLast(text(a), text(b))));
  };
}
