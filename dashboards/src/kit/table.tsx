/** A table of some rows. On a narrow screen it drops its `wideOnly` columns, then scrolls. */
import type { ComponentChildren, VNode } from 'preact';

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  right?: boolean;
  wideOnly?: boolean;
  /** For a column of buttons: only screen readers get the title. */
  hideTitle?: boolean;
}

interface TableProps<T> {
  label: string;
  columns: Column<T>[];
  rows: readonly T[];
  rowKey: (row: T) => string;
}

export function Table<T>({ label, columns, rows, rowKey }: TableProps<T>): VNode {
  const classOf = ({ right, wideOnly }: Column<T>): string =>
    `${right ? 'right' : ''} ${wideOnly ? 'wide-only' : ''}`;
  return (
    <div class="table-scroll" tabIndex={0} role="group" aria-label={label}>
      <table class="table" aria-label={label}>
        <thead>
          <tr>
            {columns.map((column, i) => (
              <th key={i} scope="col" class={classOf(column)}>
                <span class={column.hideTitle ? 'visually-hidden' : undefined}>{column.title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map((column, i) => (
                <td key={i} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
