/** Picks sensors: a device is found by search, then its sensors are ticked. */
import { Plus } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { get, getAll } from '../api/client.ts';
import { type Device, type List, type Sensor, sensorKey, type SensorName } from '../api/types.ts';
import { useQuery } from '../api/use-query.ts';
import { seriesColor } from '../chart/colors.ts';
import { Button } from './button.tsx';
import { Dialog } from './dialog.tsx';
import { Chip, SearchBox } from './form.tsx';
import './sensor-picker.css';
import { Empty, Loaded } from './states.tsx';

const DEVICES_SHOWN_MAX = 50;
const SENSORS_SHOWN_MAX = 200;

interface DeviceListProps {
  value: string | undefined;
  onChange: (device: string) => void;
  except?: string;
}

export function DeviceList({ value, onChange, except }: DeviceListProps): VNode {
  const [search, setSearch] = useState('');
  const query = useQuery(
    (signal) =>
      get<List<Device>>(
        'devices',
        { q: search.trim() || undefined, limit: DEVICES_SHOWN_MAX },
        signal,
      ),
    [search.trim()],
    { keep: true },
  );
  return (
    <div class="pick-column">
      <SearchBox label="Search devices" value={search} onChange={setSearch} />
      <div class="pick-list" role="group" aria-label="Devices">
        <Loaded query={query} compact>
          {({ data, next }) => {
            const devices = data.filter(({ device }) => device !== except);
            return (
              <>
                {devices.map(({ device, displayName }) => (
                  <button
                    key={device}
                    type="button"
                    class="option"
                    aria-current={device === value}
                    onClick={() => onChange(device)}
                  >
                    <span class="truncate" title={device}>
                      {displayName || device}{' '}
                      {displayName && <span class="muted small pick-name">{device}</span>}
                    </span>
                  </button>
                ))}
                {devices.length === 0 && <Empty compact title="No device found" />}
                {next && <p class="muted small">Search to find the others.</p>}
              </>
            );
          }}
        </Loaded>
      </div>
    </div>
  );
}

interface SensorPickerProps {
  value: readonly SensorName[];
  onChange: (sensors: SensorName[]) => void;
  /** With 1, a choice replaces the one before and closes the dialog. */
  max?: number;
}

function SensorList({
  device,
  value,
  onChange,
  max = Infinity,
}: SensorPickerProps & { device: string }): VNode {
  const [search, setSearch] = useState('');
  const query = useQuery((signal) => getAll<Sensor>('sensors', { device }, signal), [device]);
  const chosen = new Set(value.map(sensorKey));
  const toggle = (name: SensorName): void => {
    if (max === 1) onChange([name]);
    else if (chosen.has(sensorKey(name)))
      onChange(value.filter((other) => sensorKey(other) !== sensorKey(name)));
    else onChange([...value, name]);
  };
  const matches = ({ sensor, displayName }: Sensor): boolean =>
    `${sensor}\n${displayName ?? ''}`.toLowerCase().includes(search.trim().toLowerCase());
  return (
    <div class="pick-column">
      <SearchBox label="Search sensors" value={search} onChange={setSearch} />
      <div class="pick-list" role="group" aria-label="Sensors">
        <Loaded query={query} compact>
          {(all) => {
            const sensors = all.filter(matches);
            return (
              <>
                {sensors.slice(0, SENSORS_SHOWN_MAX).map(({ sensor, displayName, unit }) => {
                  const checked = chosen.has(sensorKey({ device, sensor }));
                  return (
                    <label key={sensor} class="option">
                      <input
                        type="checkbox"
                        checked={checked}
                        disabled={!checked && max > 1 && value.length >= max}
                        onChange={() => toggle({ device, sensor })}
                      />
                      <span class="grow truncate" title={sensor}>
                        {displayName || sensor}
                      </span>
                      {unit && <span class="muted small">{unit}</span>}
                    </label>
                  );
                })}
                {sensors.length === 0 && <Empty compact title="No sensor found" />}
                {sensors.length > SENSORS_SHOWN_MAX && (
                  <p class="muted small">Search to find the others.</p>
                )}
              </>
            );
          }}
        </Loaded>
      </div>
    </div>
  );
}

export function SensorDialog({
  onClose,
  ...props
}: SensorPickerProps & { onClose: () => void }): VNode {
  const { value, max } = props;
  const [device, setDevice] = useState(value.at(-1)?.device);
  const onChange = (sensors: SensorName[]): void => {
    props.onChange(sensors);
    if (max === 1) onClose();
  };
  return (
    <Dialog wide title={max === 1 ? 'Choose a sensor' : 'Choose sensors'} onClose={onClose}>
      <div class="pick-columns">
        <DeviceList value={device} onChange={setDevice} />
        {device === undefined ? (
          <div class="pick-list">
            <Empty compact title="Choose a device to see its sensors" />
          </div>
        ) : (
          <SensorList key={device} {...props} device={device} onChange={onChange} />
        )}
      </div>
      {max !== 1 && (
        <div class="row">
          <span class="grow muted">
            {value.length} chosen{max !== undefined && `, of at most ${max}`}
          </span>
          <Button variant="primary" onClick={onClose}>
            Done
          </Button>
        </div>
      )}
    </Dialog>
  );
}

/** The chosen sensors as chips, and a button that opens the dialog. `colored` matches a chart. */
export function SensorPicker({
  colored,
  ...props
}: SensorPickerProps & { colored?: boolean }): VNode {
  const { value, onChange, max } = props;
  const [open, setOpen] = useState(false);
  return (
    <div class="row">
      {value.map((name, i) => (
        <Chip
          key={sensorKey(name)}
          label={`${name.device} · ${name.sensor}`}
          color={colored ? `var(${seriesColor(i)})` : undefined}
          onRemove={() => onChange(value.filter((other) => other !== name))}
        />
      ))}
      <Button compact icon={Plus} onClick={() => setOpen(true)}>
        {max === 1 ? 'Choose a sensor' : 'Add sensors'}
      </Button>
      {open && <SensorDialog {...props} onClose={() => setOpen(false)} />}
    </div>
  );
}
