/** Reads the rows of a CSV or TSV file. A header further down, as in joined files, starts a new table. */
import { unguarded } from '../../../services/formula-guard.ts';
import { FileError, spelled, type ImportOptions } from '../../../services/imports.ts';
import type { Value } from '../../../services/reading.ts';
import { detached, excerpt, FIELDS_MAX, UnreadableError } from '../../decode/sample.ts';
import { exportedTags, typedValue } from '../exported.ts';
import { deviceMissing } from '../rows.ts';
import type { Row, RowField, RowReader, RowSink } from '../rows.ts';
import type { TextRecord } from '../text/splitter.ts';
import type { TimeFormat } from '../time/time-format.ts';
import type { Zone } from '../time/zone.ts';
import { ANNOTATION, tooManyColumns, type Header } from './header.ts';
import { findLayout, type Layout } from './layout.ts';
import { trimmed, unitInCell, unitInName } from './names.ts';
import { TimeColumns, zoneColumn } from './time-columns.ts';
import { settleMarks, ValueColumn, type Mark } from './values.ts';

const TIME_HEADING = /^(?:date|time|timestamp|datetime|ts|datum|zeit)(?![a-z])/i;

interface Column {
  readonly at: number;
  readonly sensor: string;
  readonly unit: string | undefined;
  readonly values: ValueColumn;
}

/** One table of the file. */
interface Section {
  readonly names: readonly string[];
  readonly timeColumns: readonly number[];
  /** The column that gives each row's zone, or -1. */
  readonly zoneAt: number;
  readonly layout: Layout;
  readonly value: Column | undefined;
  readonly readings: readonly Column[];
}

type Source = Pick<Row, 'device' | 'tags'>;

const escapeKey = (text: string): string => text.replace(/[ ,=]/g, '\\$&');

/** Spells the device as line protocol does, so that history and live data meet in one. */
function influxSource({ layout, names }: Section, cells: readonly string[]): Source {
  const list = cells[layout.tagList] ?? '';
  const keyed = [
    ...(list === '' ? [] : list.split(/(?<!\\),/).sort()),
    ...layout.tags
      .filter((at) => cells[at])
      .map((at) => `${escapeKey(names[at]!)}=${escapeKey(cells[at]!)}`),
  ];
  const measurement = cells[layout.device]!.replace(/[ ,]/g, '\\$&');
  const tags = keyed.map((tag) => tag.replace(/\\([ ,=])/g, '$1'));
  return { device: [measurement, ...keyed].join(), tags };
}

/** A sensor's name for each column: none is empty, and no two are alike. */
function sensorNames(names: readonly string[]): string[] {
  const taken = new Set<string>();
  return names.map((name, at) => {
    const first = name || `column ${at + 1}`;
    const sensor = taken.has(first) ? `${first} (column ${at + 1})` : first;
    taken.add(sensor);
    return detached(sensor);
  });
}

export class TableReader implements RowReader {
  readonly separator: string;
  readonly timeFormat: TimeFormat;
  readonly zone: Zone | undefined;
  readonly #header: Header;
  readonly #options: ImportOptions;
  readonly #time: TimeColumns;
  readonly #values = new Map<string, ValueColumn>();
  readonly #preamble: ReadonlySet<string>;
  readonly #first: Section;
  #section: Section;
  readonly #annotations = new Map<string, readonly string[]>();
  #decimal: Mark | undefined;
  /** A header that cannot be followed. It matters only if rows come below it. */
  #strangeHeaderLine: number | undefined;
  #shortRows = 0;
  #firstShortLine = 0;

  constructor(header: Header, options: ImportOptions, format: TimeFormat | undefined) {
    this.#header = header;
    this.#options = options;
    this.separator = header.separator;
    if (options.decimal) this.#decimal = options.decimal === 'comma' ? ',' : '.';
    this.#time = new TimeColumns(header, options.timeColumn, format);
    this.timeFormat = this.#time.format;
    this.zone = options.tz === undefined ? this.#time.zoneIn(header) : undefined;
    this.#preamble = new Set(header.preamble.map((cells) => cells.join()));
    this.#resetAnnotations();
    this.#section = this.#first = this.#sectionOf(header, this.#time.columns);
    if (this.#first.layout.device < 0 && options.device === undefined) throw deviceMissing();
    if (!this.#first.value && this.#first.readings.length === 0) {
      throw new FileError('the file has times, but no column of values');
    }
  }

  read(record: TextRecord, sink: RowSink): void {
    const { line, cells, fault } = record;
    if (line < this.#header.firstDataLine) {
      if (this.#header.strayLines.includes(line)) sink.skip(line, 'it stands above the header');
      return;
    }
    if (fault !== undefined) return sink.skip(line, fault);
    const section = this.#section;
    const timeText = this.#time.textOf(cells, section.timeColumns);
    let time = this.#time.read(timeText);
    if (time === undefined) return this.#readOther(record, timeText, sink);
    if (this.#strangeHeaderLine !== undefined) {
      throw new FileError(
        `line ${this.#strangeHeaderLine} is a header with another time column or zone; ` +
          'split the file there, and import each part',
      );
    }
    if (cells.length !== section.names.length) this.#checkWidth(record);
    if (section.zoneAt >= 0 && time.offsetMs === undefined) {
      time = this.#time.withZoneCell(time, trimmed(cells[section.zoneAt] ?? ''), line);
    }

    const { layout, value, readings } = section;
    const { device, tags } = this.#sourceOf(cells);
    const series = layout.sensor < 0 ? '' : this.#nameIn(cells, layout.sensor);
    if (layout.sensor >= 0 && series === '') return sink.skip(line, 'it names no sensor');
    const fields: RowField[] = [];
    if (value) this.#addMainValue(record, value, series || value.sensor, fields);
    for (const column of readings) {
      const value = this.#valueIn(record, column);
      if (value === undefined) continue;
      const sensor = series === '' ? column.sensor : `${series}.${column.sensor}`;
      fields.push({ sensor, value, unit: column.unit ?? column.values.unit });
    }
    sink.row({ line, device, series, time, timeText, fields, tags });
  }

  end(): void {
    this.#strangeHeaderLine = undefined;
    this.#section = this.#first;
    this.#resetAnnotations();
  }

  settle(): string[] {
    const columns = [...this.#values.values()];
    const notes = columns.flatMap((column) => column.settle());
    const { dialect } = this.#first.layout;
    // Tidewell's own numbers are JSON's, so 1.234 is in no doubt.
    if (this.#decimal === undefined && dialect !== 'export' && dialect !== 'download') {
      const [decimal, doubts] = settleMarks(columns, this.separator);
      this.#decimal = decimal;
      notes.unshift(...doubts);
    }
    if (this.#shortRows === 0) return notes;
    const short = `${this.#shortRows} in all, first on line ${this.#firstShortLine}`;
    return [`rows with fewer cells than the header have gaps at their end: ${short}`, ...notes];
  }

  describe(): ReturnType<RowReader['describe']> {
    const { names, timeColumns, layout } = this.#first;
    const sensors = sensorNames(names);
    return {
      format: 'csv',
      separator: this.separator,
      decimal: this.#decimal === ',' ? 'comma' : 'point',
      headerLine: this.#header.record?.line,
      layout: layout.sensor < 0 ? 'wide' : 'long',
      timeColumns: timeColumns.map((at) => sensors[at]!),
      ignoredColumns: layout.ignored.map((at) => sensors[at]!),
    };
  }

  #resetAnnotations(): void {
    this.#annotations.clear();
    for (const cells of this.#header.preamble) {
      if (ANNOTATION.test(cells[0]!)) this.#annotations.set(cells[0]!, cells);
    }
  }

  #sectionOf(
    { names, units, sample, record }: Pick<Header, 'names' | 'units' | 'sample' | 'record'>,
    timeColumns: readonly number[],
  ): Section {
    const groups = this.#annotations.get('#group');
    const isBare = record?.quoted === 0;
    const layout = findLayout({ names, timeColumns, sample, isBare, groups }, this.#options);
    const sensors = sensorNames(names);
    const isAlone = layout.sensor < 0 && layout.readings.length === (layout.value < 0 ? 1 : 0);
    const columnAt = (at: number): Column => {
      const name = isAlone && !record ? 'value' : sensors[at]!;
      const sensor = isAlone || at === layout.value ? (this.#options.sensor ?? name) : name;
      const unit = unitInCell(units[at] ?? '') ?? unitInName(name);
      return { at, sensor, unit, values: this.#valuesOf(name) };
    };
    const value = layout.value < 0 ? undefined : columnAt(layout.value);
    const zoneAt = this.#options.tz === undefined ? zoneColumn(names) : -1;
    return { names, timeColumns, zoneAt, layout, value, readings: layout.readings.map(columnAt) };
  }

  #valuesOf(name: string): ValueColumn {
    let values = this.#values.get(name);
    if (values) return values;
    if (this.#values.size === FIELDS_MAX) throw tooManyColumns();
    this.#values.set(name, (values = new ValueColumn(name, this.#decimal)));
    return values;
  }

  /** A row without a time: blank, above another table, or else to be skipped. */
  #readOther(record: TextRecord, timeText: string, sink: RowSink): void {
    const cells = record.cells.map(trimmed);
    const joined = cells.join();
    if (ANNOTATION.test(cells[0]!)) return void this.#annotations.set(cells[0]!, cells);
    // MS-DOS ended a file with control-Z, and some loggers still do.
    if (!cells.some(Boolean) || joined === '\x1a' || this.#preamble.has(joined)) return;

    const first = this.#first;
    const timeColumns = first.timeColumns.map((at) => cells.indexOf(first.names[at]!));
    const isSame = joined === this.#header.record?.cells.map(trimmed).join();
    if (isSame || (!timeColumns.includes(-1) && first.timeColumns.every((at) => first.names[at]))) {
      const header = { names: cells, units: [], sample: [], record };
      const isFirst = isSame && first.layout.dialect !== 'influx';
      this.#section = isFirst ? first : this.#sectionOf(header, timeColumns);
      this.#strangeHeaderLine = undefined;
      return;
    }
    const isHeader = cells.filter(Boolean).length > 1 && !cells.some((cell) => /^-?\d/.test(cell));
    if (isHeader && cells.some((cell) => TIME_HEADING.test(cell))) {
      this.#strangeHeaderLine = record.line;
    }
    const cause = timeText === '' ? 'it has no time' : `${excerpt(timeText)} is not a time`;
    sink.skip(record.line, cause);
  }

  #checkWidth({ line, cells, ended }: TextRecord): void {
    const { length } = this.#section.names;
    if (cells.length > length && !cells.slice(length).some((cell) => trimmed(cell))) return;
    const widths = `it has ${cells.length} cells, and the header has ${length}`;
    if (cells.length > length) {
      const hint = this.separator === ',' ? ': a decimal comma needs quotes' : '';
      throw new UnreadableError(widths + hint);
    }
    const isUsual = this.#header.sample.filter((row) => row.length === cells.length).length > 1;
    if (!ended && !isUsual) throw new UnreadableError(`the file is cut short: ${widths}`);
    if (this.#shortRows++ === 0) this.#firstShortLine = line;
  }

  #nameIn(cells: readonly string[], at: number): string {
    const cell = cells[at] ?? '';
    return this.#section.layout.dialect === 'export' ? unguarded(cell) : trimmed(cell);
  }

  #sourceOf(cells: readonly string[]): Source {
    const { layout } = this.#section;
    if (layout.dialect === 'influx' && cells[layout.device]) {
      return influxSource(this.#section, cells);
    }
    const device =
      (layout.device >= 0 && this.#nameIn(cells, layout.device)) || this.#options.device;
    if (!device) throw new UnreadableError(`it names no device; pass ${spelled('device', 'NAME')}`);
    const tags =
      layout.dialect === 'export' ? exportedTags(cells[layout.tagList] ?? '') : undefined;
    return { device, tags };
  }

  #valueIn({ line, cells, quoted }: TextRecord, { at, values }: Column): Value | undefined {
    const cell = cells[at] ?? '';
    const { dialect } = this.#section.layout;
    if (dialect === undefined) return values.read(cell, line);
    if (dialect === 'export') {
      const type = cells[this.#section.layout.type] ?? '';
      // A spreadsheet may have saved it again, with a decimal comma.
      return typedValue(type, type === 'text' ? unguarded(cell) : cell.replace(',', '.'));
    }
    if (dialect === 'download' && quoted & (1 << at)) return unguarded(cell);
    const isText = this.#annotations.get('#datatype')?.[at] === 'string';
    return isText && cell !== '' ? cell : values.read(cell, line);
  }

  #addMainValue(record: TextRecord, column: Column, sensor: string, fields: RowField[]): void {
    const value = this.#valueIn(record, column);
    if (value === undefined) return;
    const { cells } = record;
    const { layout } = this.#section;
    const unit = layout.unit < 0 ? '' : this.#nameIn(cells, layout.unit);
    const isBad = layout.quality >= 0 && /^\s*bad/i.test(cells[layout.quality] ?? '');
    fields.push({
      sensor,
      value,
      unit: unit || (column.unit ?? column.values.unit),
      quality: isBad ? 'bad' : undefined,
      displayName:
        (layout.displayName >= 0 && this.#nameIn(cells, layout.displayName)) || undefined,
    });
  }
}
