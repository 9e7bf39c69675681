/** Every alert that has fired, the latest first. */
import { History as HistoryIcon } from 'lucide-preact';
import type { VNode } from 'preact';
import { getAll } from '../../api/client.ts';
import { useQuery } from '../../api/use-query.ts';
import { formatDuration } from '../../kit/format.ts';
import { Badge, Card } from '../../kit/page.tsx';
import { Pager, usePages } from '../../kit/pager.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { type Column, Table } from '../../kit/table.tsx';
import { setParams, useRoute } from '../../shell/route.ts';
import { Time } from '../../time/time.tsx';
import { Source } from './source.tsx';
import { type Alert, type Rule, SEVERITIES } from './types.ts';

const REFRESH_MS = 3_000;
const RESOLUTIONS: Record<string, string> = {
  recovered: 'Recovered',
  rule_changed: 'Rule changed',
  rule_removed: 'Rule removed',
  device_removed: 'Device removed',
};

function Outcome({ alert: { firedAt, resolvedAt, resolution } }: { alert: Alert }): VNode {
  if (resolvedAt === null)
    return (
      <Badge dot tone="danger">
        Firing
      </Badge>
    );
  // Readings that come in one batch can fire an alert and resolve it in the same moment.
  const lastedMs = Date.parse(resolvedAt) - Date.parse(firedAt);
  return (
    <>
      <Badge dot tone={resolution === 'recovered' ? 'good' : 'neutral'}>
        {RESOLUTIONS[resolution ?? ''] ?? 'Resolved'}
      </Badge>
      <div class="muted small truncate">
        {lastedMs < 1000 ? 'at once' : `after ${formatDuration(lastedMs)}`}
      </div>
    </>
  );
}

const COLUMNS: Column<Alert>[] = [
  { title: 'Fired', wideOnly: true, cell: ({ firedAt }) => <Time time={firedAt} /> },
  {
    title: 'Alert',
    cell: (alert) => (
      <>
        <strong class="wrap">{alert.name}</strong>
        <div class="muted small narrow-only">
          <Time time={alert.firedAt} />
        </div>
        <div class="small">
          <Source alert={alert} />
        </div>
      </>
    ),
  },
  {
    title: 'What happened',
    wideOnly: true,
    cell: ({ message, acknowledgedAt, note }) => (
      <div class="wrap">
        {message}
        {acknowledgedAt && <div class="muted small">Acknowledged{note && `: ${note}`}</div>}
      </div>
    ),
  },
  {
    title: 'Severity',
    wideOnly: true,
    cell: ({ severity }) => (
      <Badge tone={SEVERITIES[severity].tone}>{SEVERITIES[severity].label}</Badge>
    ),
  },
  { title: 'Outcome', cell: (alert) => <Outcome alert={alert} /> },
];

export function History(): VNode {
  const rule = useRoute().params.get('rule');
  const pages = usePages<Alert>('alerts', { rule }, REFRESH_MS);
  const rules = useQuery((signal) => getAll<Rule>('alert-rules', {}, signal), []).data ?? [];
  return (
    <>
      <div class="row">
        <select
          aria-label="Rule"
          value={rule ?? ''}
          onChange={(event) => setParams({ rule: event.currentTarget.value || undefined })}
        >
          <option value="">All rules</option>
          {rules.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      </div>
      <Card flush class="alert-history">
        <Loaded query={pages}>
          {({ data }) =>
            data.length > 0 ? (
              <Table label="History" columns={COLUMNS} rows={data} rowKey={({ id }) => id} />
            ) : (
              <Empty
                icon={HistoryIcon}
                title={rule ? 'This rule has not fired' : 'No alert has fired'}
              >
                Alerts stay here after they resolve.
              </Empty>
            )
          }
        </Loaded>
        <Pager pages={pages} />
      </Card>
    </>
  );
}
