/** Sets up one panel, which shows live while it is being set up. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Dialog } from '../../kit/dialog.tsx';
import { Segmented, SelectField, TextField } from '../../kit/form.tsx';
import { SensorPicker } from '../../kit/sensor-picker.tsx';
import { Empty } from '../../kit/states.tsx';
import { Grid } from './grid.tsx';
import { COLUMNS } from './layout.ts';
import { type Panel, PANEL_TYPES, RANGE_DEFAULT, rangeOptions, titleOf } from './types.ts';

const TITLE_LENGTH_MAX = 200;
const NUMBER_FIELDS = ['min', 'max', 'low', 'high'] as const;
const DECIMALS = [
  { value: '', label: 'Automatic' },
  ...Array.from({ length: 11 }, (_, count) => ({ value: `${count}`, label: `${count}` })),
];
const TYPES = Object.entries(PANEL_TYPES).map(([value, { label, Icon }]) => ({
  value: value as Panel['type'],
  label: (
    <>
      <Icon size={15} />
      {label}
    </>
  ),
}));

type Fields = Record<(typeof NUMBER_FIELDS)[number] | 'title' | 'range' | 'decimals', string>;

function fieldsOf(panel: Partial<Panel> = {}): Fields {
  const keys = [...NUMBER_FIELDS, 'title', 'range', 'decimals'] as const;
  return Object.fromEntries(keys.map((key) => [key, String(panel[key] ?? '')])) as Fields;
}

function toPanel(
  type: Panel['type'],
  series: Panel['series'],
  fields: Fields,
  before: Panel | undefined,
): Panel {
  const { x, y, width, height } = before ?? { x: 0, y: 0, ...PANEL_TYPES[type] };
  const number = (key: keyof Fields) => (fields[key] === '' ? undefined : Number(fields[key]));
  return {
    ...{ type, title: fields.title.slice(0, TITLE_LENGTH_MAX) || undefined, x, y, width, height },
    series: series.slice(0, PANEL_TYPES[type].seriesMax),
    ...{
      range: fields.range || undefined,
      decimals: number('decimals'),
      low: number('low'),
      high: number('high'),
    },
    ...(type === 'gauge' && { min: number('min'), max: number('max') }),
  };
}

function errorsOf(panel: Panel): Record<'scaleError' | 'limitError', string | undefined> {
  const scaleError =
    (panel.min ?? -Infinity) >= (panel.max ?? Infinity)
      ? 'This must be above the start.'
      : undefined;
  const limitError =
    (panel.low ?? -Infinity) > (panel.high ?? Infinity)
      ? 'This must not be below the other limit.'
      : undefined;
  return { scaleError, limitError };
}

function Preview({ panel, range }: { panel: Panel; range: string }): VNode {
  return (
    <div class="panel-preview" role="group" aria-label="Preview">
      {panel.series.length > 0 ? (
        <Grid panels={[{ ...panel, x: 0, y: 0, width: COLUMNS, height: 4 }]} range={range} />
      ) : (
        <Empty compact title="Choose a sensor to see the panel" />
      )}
    </div>
  );
}

interface PanelDialogProps {
  panel?: Panel;
  /** The dashboard's. */
  range: string | undefined;
  onSubmit: (panel: Panel) => void;
  onClose: () => void;
}

export function PanelDialog(props: PanelDialogProps): VNode {
  const { panel: before, range = RANGE_DEFAULT, onSubmit, onClose } = props;
  const [type, setType] = useState(before?.type ?? 'chart');
  const [series, setSeries] = useState(before?.series ?? []);
  const [fields, setFields] = useState(() => fieldsOf(before));
  const field = (key: keyof Fields) => ({
    value: fields[key],
    onChange: (text: string) => setFields({ ...fields, [key]: text }),
  });
  const panel = toPanel(type, series, fields, before);
  const { scaleError, limitError } = errorsOf(panel);
  const isValid = series.length > 0 && !scaleError && !limitError;
  return (
    <Dialog
      wide
      title={before ? 'Edit the panel' : 'Add a panel'}
      submitLabel={before ? 'Apply' : 'Add'}
      submitDisabled={!isValid}
      onSubmit={() => onSubmit(panel)}
      onClose={onClose}
    >
      <div class="panel-form">
        <div class="stack">
          <Segmented label="Type" options={TYPES} value={type} onChange={setType} />
          <SensorPicker
            value={panel.series}
            onChange={setSeries}
            max={PANEL_TYPES[type].seriesMax}
            colored={type === 'chart'}
          />
          <TextField
            label="Title"
            placeholder={titleOf({ ...panel, title: undefined })}
            {...field('title')}
          />
          <div class="columns">
            {type === 'gauge' && (
              <>
                <TextField
                  type="number"
                  label="Scale from"
                  placeholder="Automatic"
                  {...field('min')}
                />
                <TextField
                  type="number"
                  label="Scale to"
                  placeholder="Automatic"
                  error={scaleError}
                  {...field('max')}
                />
              </>
            )}
            <TextField type="number" label="Warn below" {...field('low')} />
            <TextField type="number" label="Warn above" error={limitError} {...field('high')} />
            {type !== 'chart' && (
              <SelectField label="Decimals" options={DECIMALS} {...field('decimals')} />
            )}
            <SelectField
              label="Time range"
              options={[{ value: '', label: 'Default' }, ...rangeOptions(before?.range)]}
              {...field('range')}
            />
          </div>
        </div>
        <Preview panel={panel} range={range} />
      </div>
    </Dialog>
  );
}
