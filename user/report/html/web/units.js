// Quantities in charts, worded like those that come ready-made in tables.

const TIME_UNITS = [
  ["ns", 1, 999.5],
  ["µs", 1e3, 999.5],
  ["ms", 1e6, 999.5],
  ["s", 1e9, 599.5],
  ["min", 60e9, 179.5],
  ["h", 3600e9, Infinity],
];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"].map((name, power) => [
  name,
  1024 ** power,
  name === "EiB" ? Infinity : 1023.5,
]);

function inBestUnit(value, units) {
  const [name, size] = units.find(([, each, limit]) => value / each < limit);
  const scaled = value / size;
  const decimals = size === 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
  return `${scaled.toFixed(decimals)} ${name}`;
}

function time(ns) {
  return inBestUnit(ns, TIME_UNITS);
}

function bytes(value) {
  return inBestUnit(value, BYTE_UNITS);
}

function count(value) {
  return value.toLocaleString("en-US");
}

function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

function percent(share) {
  return `${(share * 100).toFixed(1)}%`;
}

function blockName(block, perBlock, ranks) {
  const first = block * perBlock;
  const last = Math.min(first + perBlock, ranks) - 1;
  return last > first ? `ranks ${first}–${last}` : `rank ${first}`;
}
