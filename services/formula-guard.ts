/** Keeps a spreadsheet from running a CSV cell's text as a formula, in a way that can be undone. */

// Apostrophes in front count too, so that taking one off always restores the text.
const FORMULA_START = /^['\s]*[=+\-@]|^'*[\t\r]/;
const SIGNED_DECIMAL = /^[+-]\d+(?:\.\d+)?$/;

/** The text as a cell: always quoted, and with an apostrophe where it could be a formula. */
export function guardedCell(text: string): string {
  const guard = FORMULA_START.test(text) && !SIGNED_DECIMAL.test(text) ? "'" : '';
  return `"${guard}${text.replaceAll('"', '""')}"`;
}

/** The text that such a cell was made of, once its quotes are off. */
export function unguarded(text: string): string {
  return text.startsWith("'") && FORMULA_START.test(text) ? text.slice(1) : text;
}
