const collator = new Intl.Collator(undefined, { numeric: true });

for (const button of document.querySelectorAll("th > button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const table = heading.closest("table");
    const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");

    const compare = heading.classList.contains("number") ? (a, b) => a - b : collator.compare;
    const rows = Array.from(table.tBodies[0].rows, (row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: cell.dataset.key ?? cell.textContent.trim() };
    });
    // Empty cells go last in either direction.
    rows.sort((a, b) => !a.key - !b.key || direction * compare(a.key, b.key));
    const body = document.createElement("tbody");
    for (const { row } of rows) body.append(row);
    table.tBodies[0].replaceWith(body);
  });
}
