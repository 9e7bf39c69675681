/** Fleet: every device, searched and filtered in the browser. With none, the first run. */
import { SearchX } from 'lucide-preact';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { now } from '../../api/connection.ts';
import type { Device } from '../../api/types.ts';
import { Button } from '../../kit/button.tsx';
import { SearchBox } from '../../kit/form.tsx';
import { formatCount, plural } from '../../kit/format.ts';
import { Page } from '../../kit/page.tsx';
import { Empty, Loaded, Notice } from '../../kit/states.tsx';
import { href, setParams, useRoute } from '../../shell/route.ts';
import { FirstRun } from '../first-run/first-run.tsx';
import { DeviceTable } from './device-table.tsx';
import { DisplayOptions, TagFilter } from './filters.tsx';
import './fleet.css';
import { isOnline, useSilentAfterMs } from './presence.tsx';
import { useDevices } from './use-devices.ts';

const STATUSES = [
  { status: 'all', label: 'Devices', tone: 'accent', has: () => true },
  { status: 'online', label: 'Online', tone: 'good', has: isOnline },
  {
    status: 'silent',
    label: 'Silent',
    tone: 'neutral',
    has: (device: Device, since: string) => !isOnline(device, since),
  },
  {
    status: 'clock',
    label: 'Clock warnings',
    tone: 'warning',
    has: (device: Device) => device.wrongClock,
  },
];

/** So that line-2 comes before line-10. */
const collator = new Intl.Collator(undefined, { numeric: true });

function sorted(devices: Device[], sort: string | null): Device[] {
  const byName = devices.toSorted((a, b) =>
    collator.compare(a.displayName || a.device, b.displayName || b.device),
  );
  if (sort === '-name') return byName.reverse();
  if (sort !== 'seen' && sort !== '-seen') return byName;
  const bySeen = (a: string, b: string): number =>
    (a < b ? -1 : a > b ? 1 : 0) * (sort === 'seen' ? 1 : -1);
  return byName.sort((a, b) => bySeen(a.lastSeen ?? '', b.lastSeen ?? ''));
}

function found(devices: Device[], search: string, tags: string[]): Device[] {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return devices.filter((device) => {
    if (!tags.every((tag) => device.tags.includes(tag))) return false;
    if (words.length === 0) return true;
    const text =
      `${device.device} ${device.displayName ?? ''} ${device.tags.join(' ')}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

function Fleet({ devices }: { devices: Device[] }): VNode {
  const { params } = useRoute();
  const [search, tags, sort] = [params.get('q') ?? '', params.getAll('tag'), params.get('sort')];
  const silentAfterMs = useSilentAfterMs();
  // As of when the list came: while the server is away, nobody is known to have fallen silent.
  const since = useMemo(
    () => new Date(now() - silentAfterMs).toISOString(),
    [devices, silentAfterMs],
  );
  const inOrder = useMemo(() => sorted(devices, sort), [devices, sort]);
  const matching = found(inOrder, search, tags);
  const groups = STATUSES.map((group) => ({
    ...group,
    devices: matching.filter((device) => group.has(device, since)),
  }));
  const chosen = groups.find(({ status }) => status === params.get('status')) ?? groups[0]!;
  return (
    <>
      <div class="fleet-counts" role="group" aria-label="Status">
        {groups.map(({ status, label, tone, devices }) => (
          <button
            key={status}
            type="button"
            class={`card tone-${tone}`}
            aria-pressed={status === chosen.status}
            onClick={() =>
              setParams({ status: status === 'all' ? undefined : status }, { replace: true })
            }
          >
            <span class="muted small">
              <span class="dot" />
              {label}
            </span>{' '}
            <b class="numeric">{formatCount(devices.length)}</b>
          </button>
        ))}
      </div>
      <div class="row fleet-tools">
        <SearchBox
          label="Search devices"
          value={search}
          onChange={(q) => setParams({ q: q || undefined }, { replace: true })}
        />
        <TagFilter devices={matching} tags={tags} />
        <span class="grow muted small fleet-shown" role="status">
          {chosen.devices.length < devices.length &&
            `${formatCount(chosen.devices.length)} of ${plural(devices.length, 'device')}`}
        </span>
        <DisplayOptions />
      </div>
      <div class="card">
        {chosen.devices.length > 0 ? (
          <DeviceTable devices={chosen.devices} since={since} />
        ) : (
          <Empty
            icon={SearchX}
            title="No device matches"
            action={<Button href={href('fleet')}>Clear the filters</Button>}
          />
        )}
      </div>
    </>
  );
}

export default function FleetView(): VNode {
  const { params } = useRoute();
  const query = useDevices(params.get('q') ?? '');
  if (query.data?.data.length === 0 && !query.isHuge) return <FirstRun />;
  return (
    <Page title="Fleet">
      {query.data?.next && (
        <Notice>
          These are the first {plural(query.data.data.length, 'device')}. A search by name covers
          them all.
        </Notice>
      )}
      <Loaded query={query}>{({ data }) => <Fleet devices={data} />}</Loaded>
    </Page>
  );
}
