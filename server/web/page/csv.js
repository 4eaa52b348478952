import { isKnown } from "lagloop/data.js";

/** A spreadsheet would run text that starts like a formula. @param {unknown} value */
function cell(value) {
  if (typeof value !== "string") return isKnown(value) ? String(value) : "";
  const guard = /^ *[=+\-@\t\r\n]/.test(value) ? "'" : "";
  return `"${guard}${value.replaceAll('"', '""')}"`;
}

/** A row a point: the series, x, y, and a third value where the figure has one. */
export function csvOf(/** @type {Figure} */ { x, y, series, spans = [], marks = [], map }) {
  const hasErrors = series.some((one) => one.yError);
  const third =
    map?.label ?? series.find((one) => one.shade)?.shade?.label ?? (hasErrors && "standard error");
  const rows = [
    ["series", x.label, y.label, third],
    ...series.flatMap(({ name, x, y, shade, yError }) =>
      x.map((at, i) => [name, at, y[i], (shade?.values ?? yError)?.[i]]),
    ),
    ...(map?.z.flatMap((row, j) =>
      row.map((z, i) => [map.label, map.x[i], map.y[j], map.categories?.[z]?.name ?? z]),
    ) ?? []),
    ...spans.flatMap(({ name, from, to }) => [
      [`${name}: from`, from],
      [`${name}: to`, to],
    ]),
    ...marks.map((mark) => [mark.label, mark.x]),
  ];
  const columns = third ? [0, 1, 2, 3] : [0, 1, 2];
  return rows.map((row) => `${columns.map((i) => cell(row[i])).join(",")}\n`).join("");
}
