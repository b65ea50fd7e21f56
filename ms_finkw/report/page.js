// A click on a column's name sorts by it, and another click turns the order round.
for (const header of document.querySelectorAll(".sortable th")) {
  header.tabIndex = 0;
  header.onkeydown = (event) => event.key === "Enter" && header.click();
  header.onclick = () => {
    const body = header.closest("table").tBodies[0];
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";

    const text = (row) => row.cells[header.cellIndex].textContent.replace(/^–$/, "");
    const number = (x) => parseFloat(x.replace(/[<,]/g, ""));
    const order = header.classList.contains("number")
      ? (a, b) => number(a) - number(b)
      : new Intl.Collator("zh", { numeric: true }).compare;
    const emptyLast = (a, b) => !a - !b || sign * order(a, b);
    body.append(...[...body.rows].sort((a, b) => emptyLast(text(a), text(b))));
  };
}

// A click on a keyword strikes it out, or brings it back. The list starts from the run's own.
const list = document.getElementById("struck");
if (list) {
  const struck = new Set(list.defaultValue.split("\n").filter(Boolean));
  const buttons = [...document.querySelectorAll("button.word")];
  for (const button of buttons) {
    button.onclick = () => {
      struck.delete(button.dataset.word) || struck.add(button.dataset.word);
      for (const other of buttons) other.ariaPressed = struck.has(other.dataset.word);
      list.value = [...struck].join("\n");
    };
  }
  document.getElementById("save").onclick = () => {
    const href = URL.createObjectURL(new Blob([list.value + "\n"], { type: "text/plain" }));
    Object.assign(document.createElement("a"), { href, download: "exclude.txt" }).click();
  };
}

// Plotly does not notice the width of the paper.
const setWidth = (width) => () => {
  for (const chart of document.querySelectorAll(".plotly-graph-div")) {
    Plotly.relayout(chart, { width, autosize: !width });
  }
};
window.onbeforeprint = setWidth(660);
window.onafterprint = setWidth(null);
