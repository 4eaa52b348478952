import { groupBy, isKnown } from "lagloop/data.js";

const EXTREMES = "highest and lowest of each stretch";

/** A spreadsheet would run text that starts like a formula. @param {unknown} value */
function cell(value) {
  if (typeof value !== "string") return isKnown(value) ? String(value) : "";
  const guard = /^ *[=+\-@\t\r\n]/.test(value) ? "'" : "";
  return `"${guard}${value.replaceAll('"', '""')}"`;
}

/** Those that would share a name are numbered. @param {{name: string, label?: string}[]} items */
function namesApart(items) {
  const nameOf = (/** @type {(typeof items)[0]} */ { name, label }) => label ?? name;
  const groups = groupBy(items, nameOf);
  return items.map((item) => {
    const group = groups.get(nameOf(item)) ?? [];
    return nameOf(item) + (group.length > 1 ? ` (${group.indexOf(item) + 1})` : "");
  });
}

/** @param {Series} series @param {string} name */
function seriesRows({ x, y, xNames, shade, yError, xRange, thinned }, name) {
  const how = thinned === true ? EXTREMES : thinned || undefined;
  return [
    ...x.map((at, i) => [name, xNames?.[i] ?? at, y[i], (shade?.values ?? yError)?.[i], how]),
    ...(xRange ?? []).flatMap(([from, to], i) => [
      [`${name}: from`, from, y[i]],
      [`${name}: to`, to, y[i]],
    ]),
  ];
}

/** @param {HeatMap} map */
function mapRows({ label, x, y, z, xNames, yNames, categories, thinned }) {
  return z.flatMap((row, j) =>
    row.map((value, i) => [
      label,
      xNames?.[i] ?? x[i],
      yNames?.[j] ?? y[j],
      categories?.[value]?.name ?? value,
      thinned,
    ]),
  );
}

/**
 * A row a point: the series, x and y. Where they apply, a third value, how the series was thinned,
 * and the slice of a sweep follow.
 */
export function csvOf(/** @type {Figure} */ { x, y, series, spans = [], marks = [], map, slice }) {
  const hasErrors = series.some((one) => one.yError);
  const third =
    map?.label ?? series.find((one) => one.shade)?.shade?.label ?? (hasErrors && "standard error");
  const [names, spanNames] = [namesApart(series), namesApart(spans)];
  const rows = [
    ...series.flatMap((one, i) => seriesRows(one, names[i])),
    ...(map ? mapRows(map) : []),
    ...spans.flatMap(({ from, to }, i) => [
      [`${spanNames[i]}: from`, from],
      [`${spanNames[i]}: to`, to],
    ]),
    ...marks.map((mark) => [mark.label, mark.x]),
  ];
  const isThinned = [map, ...series].some((one) => one?.thinned);
  const columns = [0, 1, 2, ...(third ? [3] : []), ...(isThinned ? [4] : [])];
  /** @param {unknown[]} row @param {string} last */
  const line = (row, last) =>
    `${[...columns.map((i) => row[i]), ...(slice ? [last] : [])].map(cell).join(",")}\n`;
  const heading = line(["series", x.label, y.label, third, "thinned"], "slice");
  return heading + rows.map((row) => line(row, slice ?? "")).join("");
}
