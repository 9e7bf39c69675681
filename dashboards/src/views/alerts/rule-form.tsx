/** The fields of a rule. Its device and sensor are free text, since they need not exist yet. */
import { Plus, Search, X } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { get } from '../../api/client.ts';
import type { List } from '../../api/types.ts';
import { useQuery } from '../../api/use-query.ts';
import { Button } from '../../kit/button.tsx';
import { Checkbox, Segmented, SelectField, TextField } from '../../kit/form.tsx';
import { Card } from '../../kit/page.tsx';
import { SensorDialog } from '../../kit/sensor-picker.tsx';
import { useSettled } from '../../kit/use-settled.ts';
import { type ChannelDraft, newChannel, type RuleDraft } from './rule-draft.ts';
import { CHANNEL_LABELS, SEVERITIES } from './types.ts';

const SUGGESTIONS_MAX = 50;
const DURATIONS = ['10s', '30s', '1m', '5m', '15m', '1h'];
const SCOPES = { device: 'One device', tag: 'Devices with a tag' };
const TYPES = {
  above: 'Above',
  below: 'Below',
  outside: 'Outside',
  rate: 'Changing fast',
  silence: 'Silent',
};
const DIRECTIONS = { either: 'Rising or falling', rising: 'Rising', falling: 'Falling' };
const TARGETS = {
  webhook: { label: 'Webhook URL', placeholder: 'https://' },
  email: { label: 'Email addresses', placeholder: 'With commas between them' },
  mqtt: { label: 'MQTT topic', placeholder: 'alerts/ovens' },
};

const optionsOf = <K extends string>(labels: Record<K, string>) =>
  (Object.entries(labels) as [K, string][]).map(([value, label]) => ({ value, label }));

export interface FormProps {
  draft: RuleDraft;
  onChange: (change: Partial<RuleDraft>) => void;
  errorOf: (field: string) => string | undefined;
  /** The names of the sensors that the rule could watch. */
  sensors: string[];
}

type TextKey =
  | 'name'
  | 'device'
  | 'tag'
  | 'sensor'
  | 'threshold'
  | 'low'
  | 'high'
  | 'hysteresis'
  | 'per'
  | 'for';

const fieldsOf =
  ({ draft, onChange, errorOf }: FormProps) =>
  (key: TextKey) => ({
    value: draft[key],
    error: errorOf(key) ?? errorOf(`condition.${key}`),
    onChange: (text: string) => onChange({ [key]: text }),
  });

function Watched(props: FormProps): VNode {
  const {
    draft: { scope, type, device },
    onChange,
    sensors,
  } = props;
  const field = fieldsOf(props);
  const q = useSettled(device) || undefined;
  async function suggest(signal: AbortSignal): Promise<string[]> {
    const [route, query] =
      scope === 'tag' ? ['tags', {}] : ['devices', { q, limit: SUGGESTIONS_MAX }];
    return (await get<List<Record<typeof scope, string>>>(route, query, signal)).data.map(
      (item) => item[scope],
    );
  }
  const names = useQuery(suggest, [scope, q], { keep: true }).data ?? [];
  const [isBrowsing, setBrowsing] = useState(false);
  const browse = (
    <Button compact icon={Search} onClick={() => setBrowsing(true)}>
      Browse sensors
    </Button>
  );
  return (
    <Card title="Watch" actions={browse}>
      <div class="stack">
        <Segmented
          label="What to watch"
          options={optionsOf(SCOPES)}
          value={scope}
          onChange={(scope) => onChange({ scope })}
        />
        <div class="stack">
          <TextField
            key={scope}
            required
            label={scope === 'tag' ? 'Tag' : 'Device'}
            suggestions={names}
            {...field(scope)}
          />
          <TextField
            required={type !== 'silence'}
            label="Sensor"
            placeholder={type === 'silence' ? 'Any' : ''}
            suggestions={sensors}
            {...field('sensor')}
          />
        </div>
      </div>
      {isBrowsing && (
        <SensorDialog
          max={1}
          value={[]}
          onChange={([name]) => onChange({ ...name })}
          onClose={() => setBrowsing(false)}
        />
      )}
    </Card>
  );
}

function When(props: FormProps): VNode {
  const {
    draft: { type, direction },
    onChange,
  } = props;
  const field = fieldsOf(props);
  const isSilence = type === 'silence';
  return (
    <Card title="Fire when it is">
      <div class="stack">
        <Segmented
          label="Condition"
          options={optionsOf(TYPES)}
          value={type}
          onChange={(type) => onChange({ type })}
        />
        <div class="columns">
          {type === 'outside' && (
            <>
              <TextField required type="number" label="Low" {...field('low')} />
              <TextField required type="number" label="High" {...field('high')} />
            </>
          )}
          {type !== 'outside' && !isSilence && (
            <TextField
              required
              type="number"
              label={type === 'rate' ? 'By more than' : 'Threshold'}
              {...field('threshold')}
            />
          )}
          {type === 'rate' && (
            <>
              <TextField required label="Per" suggestions={['1s', '1m', '1h']} {...field('per')} />
              <SelectField
                label="Direction"
                options={optionsOf(DIRECTIONS)}
                value={direction}
                onChange={(direction) => onChange({ direction })}
              />
            </>
          )}
          <TextField
            required={isSilence}
            label="For"
            placeholder={isSilence ? '' : 'At once'}
            hint="Such as 30s, 5m or 1h."
            suggestions={DURATIONS}
            {...field('for')}
          />
          {!isSilence && (
            <TextField
              type="number"
              label="Hysteresis"
              placeholder="0"
              hint="The way back to resolve."
              {...field('hysteresis')}
            />
          )}
        </div>
      </div>
    </Card>
  );
}

function ChannelFields({
  at,
  draft: { notify },
  onChange,
  errorOf,
}: FormProps & { at: number }): VNode {
  const channel = notify[at]!;
  const { type, target, secret, retain } = channel;
  const change = (fields: Partial<ChannelDraft>): void =>
    onChange({ notify: notify.with(at, { ...channel, ...fields }) });
  return (
    <div class="channel">
      <div class="stack grow">
        <TextField
          required
          {...TARGETS[type]}
          value={target}
          error={errorOf(`notify[${at}]`)}
          onChange={(target) => change({ target })}
        />
        {type === 'webhook' && (
          <TextField
            label="Signing secret"
            hint="If empty, the saved one stays, or one is made."
            value={secret}
            onChange={(secret) => change({ secret })}
          />
        )}
        {type === 'mqtt' && (
          <Checkbox
            label="Retain the message"
            value={retain}
            onChange={(retain) => change({ retain })}
          />
        )}
      </div>
      <Button
        compact
        variant="ghost"
        icon={X}
        label={`Remove channel ${at + 1}`}
        onClick={() => onChange({ notify: notify.toSpliced(at, 1) })}
      />
    </div>
  );
}

export function RuleForm(props: FormProps): VNode {
  const {
    draft: { severity, enabled, notify },
    onChange,
  } = props;
  const severities = optionsOf({
    info: SEVERITIES.info.label,
    warning: SEVERITIES.warning.label,
    critical: SEVERITIES.critical.label,
  });
  return (
    <div class="stack">
      <Watched {...props} />
      <When {...props} />
      <Card title="Alert">
        <div class="stack">
          <div class="columns">
            <TextField required label="Name" {...fieldsOf(props)('name')} />
            <SelectField
              label="Severity"
              options={severities}
              value={severity}
              onChange={(severity) => onChange({ severity })}
            />
          </div>
          {notify.map((_, at) => (
            <ChannelFields key={at} {...props} at={at} />
          ))}
          <div class="row" role="group" aria-label="Notify by">
            <span class="muted">Notify by</span>
            {optionsOf(CHANNEL_LABELS).map(({ value, label }) => (
              <Button
                key={value}
                compact
                icon={Plus}
                onClick={() => onChange({ notify: [...notify, newChannel(value)] })}
              >
                {label}
              </Button>
            ))}
          </div>
          <Checkbox
            label="The rule is on"
            value={enabled}
            onChange={(enabled) => onChange({ enabled })}
          />
        </div>
      </Card>
    </div>
  );
}
