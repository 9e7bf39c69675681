/** Shows progress: on a terminal as a bar redrawn in place, and elsewhere as a line now and then. */

const BAR_COLUMNS = 24;
const TERMINAL_INTERVAL_MS = 100;
const LOG_INTERVAL_MS = 5_000;
const CLEAR_LINE = '\r\x1b[K';

type Output = Pick<NodeJS.WriteStream, 'write' | 'isTTY' | 'columns'>;

export class ProgressBar {
  readonly #output: Output;
  #drawnMs: number;

  constructor(output: Output) {
    this.#output = output;
    // A log hears nothing of work that is soon done, so a failure there is its only line.
    this.#drawnMs = output.isTTY ? -Infinity : performance.now();
  }

  /** `share` is from 0 to 1, or undefined if the total is unknown. */
  show(label: string, share: number | undefined, detail = ''): void {
    const output = this.#output;
    const intervalMs = output.isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS;
    if (performance.now() - this.#drawnMs < intervalMs) return;
    this.#drawnMs = performance.now();
    const percent = Math.floor(100 * Math.min(1, share ?? 0));
    const filled = '#'.repeat(Math.floor((percent * BAR_COLUMNS) / 100)).padEnd(BAR_COLUMNS, '-');
    const bar = share === undefined ? '' : `[${filled}] ${String(percent).padStart(3)}% `;
    const line = `${label.padEnd(10)}${bar}${detail}`.trimEnd();
    // A line that wraps could not be drawn over.
    output.write(
      output.isTTY ? CLEAR_LINE + line.slice(0, (output.columns || 80) - 1) : `${line}\n`,
    );
  }

  clear(): void {
    if (this.#output.isTTY && this.#drawnMs > -Infinity) this.#output.write(CLEAR_LINE);
  }
}
