// Sortable tables. A cell is null, text, a place, or a figure as [text, value].

const FIRST_ROWS = 12;
const MORE_ROWS = 200;
const COLLATOR = new Intl.Collator("en", { numeric: true });

function textOf(cell) {
  if (cell === null || cell === undefined) return "";
  return Array.isArray(cell) ? cell[0] : cell.frames ? cell.text : cell;
}

function drawCell(cell, column) {
  if (column.isText) {
    const known = typeof cell === "string" ? cell : cell && place(cell);
    return element("td.text", known === null || known === undefined ? figure(null) : known);
  }
  const node = element(column.longestBar ? "td.share" : "td", figure(cell && cell[0]));
  if (column.longestBar && cell)
    node.style.backgroundSize = `${(100 * Math.max(cell[1], 0)) / column.longestBar}% 20px`;
  return node;
}

// Unknown figures come last in either direction.
function sortRows(rows, index, column, sign) {
  return [...rows].sort((left, right) => {
    const [a, b] = [left[index], right[index]];
    if (column.isText) return sign * COLLATOR.compare(textOf(a), textOf(b));
    return a && b ? sign * (a[1] - b[1]) : !a - !b;
  });
}

function sortingHeads(columns, onSort) {
  const heads = columns.map((column, index) => {
    const head = withAttributes(element(column.isText ? "th.text" : "th"), { scope: "col" });
    const sort = () => {
      const order = head.getAttribute("aria-sort");
      const ascends = order ? order === "descending" : column.isText;
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", ascends ? "ascending" : "descending");
      onSort(index, ascends ? 1 : -1);
    };
    head.append(button(column.title, sort));
    return head;
  });
  return element("thead", element("tr", ...heads));
}

function cutNote(shown, total) {
  return total > shown
    ? note(`This page has the first ${count(shown)} of ${count(total)}; --format json has all.`)
    : null;
}

// Gives the filter and the table itself, for a card to hold.
function sortableTable(title, columns, allRows) {
  const body = element("tbody");
  const filter = withAttributes(element("input"), {
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter ${title}`,
  });
  let [rows, limit] = [allRows, FIRST_ROWS];
  const more = button("", () => {
    limit += MORE_ROWS;
    draw();
  });

  function draw() {
    const word = filter.value.trim().toLowerCase();
    const hasWord = (row) => row.some((cell) => textOf(cell).toLowerCase().includes(word));
    const drawRow = (row) => element("tr", ...columns.map((column, i) => drawCell(row[i], column)));
    const matches = word ? rows.filter(hasWord) : rows;
    body.replaceChildren(...matches.slice(0, limit).map(drawRow));
    more.hidden = matches.length <= limit;
    more.textContent = `Show more (${count(limit)} of ${count(matches.length)} shown)`;
  }

  const head = sortingHeads(columns, (index, sign) => {
    rows = sortRows(allRows, index, columns[index], sign);
    draw();
  });
  const grid = withAttributes(element("table", head, body), { "aria-label": title });
  more.classList.add("more");
  filter.addEventListener("input", draw);
  draw();
  return [rows.length > FIRST_ROWS && filter, element("div", element("div.scroll", grid), more)];
}

function table(block) {
  const largest = (index) =>
    block.rows.reduce((most, row) => Math.max(most, row[index] ? row[index][1] : 0), 0);
  const columns = block.columns.split("|").map((title, index) => ({
    title: title.replace(/^[<%]/, ""),
    isText: title.startsWith("<"),
    longestBar: title.startsWith("%") ? largest(index) : 0,
  }));
  const [filter, grid] = sortableTable(block.title, columns, block.rows);
  return card(block.title, filter, note(block.note), grid, cutNote(block.rows.length, block.total));
}
