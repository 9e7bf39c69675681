/** The fields of a mapping. */
import { Plus, X } from 'lucide-preact';
import type { VNode } from 'preact';
import { Button } from '../../kit/button.tsx';
import { Checkbox, TextField } from '../../kit/form.tsx';
import { Card } from '../../kit/page.tsx';
import {
  type MappingDraft,
  ruleDraft,
  type RuleDraft,
  type RuleField,
  type TextField as Key,
} from './mapping-draft.ts';

const TIME_FORMATS = [
  'auto',
  'iso',
  's',
  'ms',
  'us',
  'ns',
  'arrival',
  'DD.MM.YYYY HH:mm:ss',
  'DD/MM/YYYY HH:mm:ss',
  'MM/DD/YYYY hh:mm:ss A',
  'YYYYMMDDHHmmss',
];

export interface FormProps {
  draft: MappingDraft;
  onChange: (change: Partial<MappingDraft>) => void;
  /** The sample's paths. */
  paths: string[];
  errorOf: (field: string) => string | undefined;
  isNew: boolean;
}

function Rule({ at, draft, onChange, paths, errorOf }: FormProps & { at: number }): VNode {
  const rule = draft.sensors[at]!;
  const field = (key: RuleField) => ({
    value: rule[key],
    error: errorOf(`sensors[${at}].${key}`),
    onChange: (text: string) =>
      onChange({ sensors: draft.sensors.with(at, { ...rule, [key]: text }) }),
  });
  return (
    <div class="rule" role="group" aria-label={`Rule ${at + 1}`}>
      <div class="rule-fields">
        <TextField
          mono
          required
          label="Value at"
          placeholder="$.temp"
          suggestions={paths}
          {...field('value')}
        />
        <TextField label="Sensor" placeholder="Its key" {...field('name')} />
        <TextField label="Unit" {...field('unit')} />
        <TextField label="Scale" placeholder="1" {...field('scale')} />
        <TextField label="Offset" placeholder="0" {...field('offset')} />
        <details>
          <summary class="muted small">
            Its own device or time{(rule.device || rule.time) && ' (set)'}
          </summary>
          <div class="columns">
            <TextField mono label="Device of this rule" suggestions={paths} {...field('device')} />
            <TextField mono label="Time of this rule" suggestions={paths} {...field('time')} />
          </div>
        </details>
      </div>
      <Button
        compact
        variant="ghost"
        icon={X}
        label={`Remove rule ${at + 1}`}
        onClick={() => onChange({ sensors: draft.sensors.toSpliced(at, 1) })}
      />
    </div>
  );
}

function Rules(props: FormProps): VNode {
  const { draft, onChange, paths } = props;
  const isFree = (path: string): boolean =>
    ![draft.time, draft.device, ...draft.sensors.map(({ value }) => value)].some((used) =>
      used.includes(path),
    ) && !/^\$\.(ts|timestamp|time)$/i.test(path);
  const next = (): RuleDraft => ruleDraft({ value: paths.find(isFree) ?? '$' });
  const add = (
    <Button compact icon={Plus} onClick={() => onChange({ sensors: [...draft.sensors, next()] })}>
      Add a rule
    </Button>
  );
  return (
    <Card title="Sensors" actions={add}>
      <div class="stack">
        {draft.sensors.map((_, at) => (
          <Rule key={at} {...props} at={at} />
        ))}
        {draft.sensors.length === 0 && (
          <p class="muted">
            Every value of the payload becomes a sensor. Add rules to pick values, name them, or
            give them a unit and a scale.
          </p>
        )}
      </div>
    </Card>
  );
}

const fieldsOf =
  ({ draft, onChange, errorOf }: FormProps) =>
  (key: Key | 'priority') => ({
    value: draft[key],
    error: errorOf(key),
    onChange: (text: string) => onChange({ [key]: text }),
  });

function DeviceAndTime(props: FormProps): VNode {
  const { paths } = props;
  const field = fieldsOf(props);
  return (
    <Card title="Device and time">
      <div class="columns">
        <TextField
          mono
          label="Device"
          placeholder="{topic}"
          hint="Text with {line} or {$.path} in it."
          suggestions={paths}
          {...field('device')}
        />
        <TextField
          mono
          label="Time at"
          placeholder="ts, timestamp or time"
          suggestions={paths}
          {...field('time')}
        />
        <TextField
          mono
          label="Time format"
          placeholder="auto"
          hint="Such as DD.MM.YYYY HH:mm:ss."
          suggestions={TIME_FORMATS}
          {...field('timeFormat')}
        />
        <TextField
          label="Time zone"
          hint="For times that carry none."
          suggestions={Intl.supportedValuesOf('timeZone')}
          {...field('zone')}
        />
        <TextField
          mono
          label="Separator"
          hint="For a list of values that is no JSON."
          {...field('separator')}
        />
      </div>
    </Card>
  );
}

export function MappingForm(props: FormProps): VNode {
  const { draft, onChange, isNew } = props;
  const field = fieldsOf(props);
  return (
    <div class="stack mapping-form">
      <Card title="Messages">
        <div class="stack">
          <div class="columns">
            <TextField
              mono
              required
              label="Topics"
              hint="A filter, such as plant/+line/data."
              {...field('topic')}
            />
            {isNew && <TextField label="Name" hint="Letters, digits and _ . -" {...field('id')} />}
          </div>
          <div class="columns">
            <TextField label="Description" {...field('description')} />
            <TextField
              type="number"
              label="Priority"
              hint="The highest that matches is used."
              {...field('priority')}
            />
          </div>
          <Checkbox
            label="Ignore these messages, and store nothing"
            value={draft.ignore}
            onChange={(ignore) => onChange({ ignore })}
          />
        </div>
      </Card>
      {!draft.ignore && (
        <>
          <DeviceAndTime {...props} />
          <Rules {...props} />
        </>
      )}
    </div>
  );
}
