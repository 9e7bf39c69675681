/** The four figures that say whether all is well. One that is not known says why. */
import type { VNode } from 'preact';
import { formatBytes, formatCount, formatDuration, formatNumber } from '../../kit/format.ts';
import { Stat, type Tone } from '../../kit/page.tsx';
import { type Disk, type System, whyNoEngine } from './types.ts';

const UNKNOWN = '–';
const ELSEWHERE = 'Ingest runs in other processes';
/** A shorter measure may be one import, and raises no alarm. */
const TREND_MS_MIN = 3_600_000;
const [DAYS_LEFT_LOW, DAYS_LEFT_CRITICAL, DAYS_SHOWN_MAX] = [30, 7, 3650];

const formatRate = (rate: number): string =>
  rate < 100 ? formatNumber(rate, 3) : formatCount(rate);

function DiskUse({ usedBytes, freeBytes, maxBytes }: Disk): VNode {
  const [size, unit] = formatBytes(usedBytes).split(' ');
  const hint = (
    <>
      {formatBytes(freeBytes)} free{maxBytes !== null && `, capped at ${formatBytes(maxBytes)}`}
      <progress
        aria-label="Share of the room that is used"
        value={usedBytes / Math.min(usedBytes + freeBytes, maxBytes ?? Infinity)}
      />
    </>
  );
  return <Stat label="Disk use" value={size} unit={unit} hint={hint} />;
}

function DaysLeft(disk: Disk): VNode {
  const { daysLeft, growthOf, growthBytesPerDay, measuredMs, usedBytes, freeBytes, maxBytes } =
    disk;
  if (growthBytesPerDay === null)
    return (
      <Stat
        label="Days left"
        value={UNKNOWN}
        hint="Growth is being measured, which takes a few minutes"
      />
    );
  const over = `over the last ${formatDuration(measuredMs, 1)}`;
  if (daysLeft === null)
    return <Stat label="Days left" value="No end" hint={`No growth ${over}`} />;
  const isLeast = growthOf === 'memtables';
  // At its cap the engine makes room by itself, which is no emergency.
  const isCapped = maxBytes !== null && maxBytes - usedBytes < freeBytes;
  const isCalm = isLeast || measuredMs < TREND_MS_MIN || isCapped || daysLeft >= DAYS_LEFT_LOW;
  const tone: Tone = isCalm ? 'neutral' : daysLeft < DAYS_LEFT_CRITICAL ? 'danger' : 'warning';
  const days =
    formatCount(Math.floor(Math.min(daysLeft, DAYS_SHOWN_MAX))) +
    (isLeast || daysLeft > DAYS_SHOWN_MAX ? '+' : '');
  const pace = `${formatBytes(growthBytesPerDay)} a day ${over}${isLeast ? ', before compression' : ''}`;
  return (
    <Stat
      label="Days left"
      value={days}
      tone={tone}
      hint={isCapped ? `Until the oldest readings go. ${pace}` : pace}
    />
  );
}

export function Headline({ system }: { system: System }): VNode {
  const { ingest, disk } = system;
  const {
    readingsPerSecond = null,
    messagesPerSecond,
    commitMeanMs = null,
    commitP99Ms,
  } = ingest ?? {};
  return (
    <div class="columns headline">
      {readingsPerSecond === null ? (
        <Stat label="Ingest rate" value={UNKNOWN} hint={ingest ? 'Being measured' : ELSEWHERE} />
      ) : (
        <Stat
          label="Ingest rate"
          value={formatRate(readingsPerSecond)}
          unit="readings/s"
          hint={`In ${formatRate(messagesPerSecond!)} messages a second`}
        />
      )}
      {commitMeanMs === null ? (
        <Stat
          label="Commit latency"
          value={UNKNOWN}
          hint={ingest ? 'No commit in the last minute' : ELSEWHERE}
        />
      ) : (
        <Stat
          label="Commit latency"
          value={formatRate(commitMeanMs)}
          unit="ms"
          hint={
            commitP99Ms ? `On average; 99% within ${formatDuration(commitP99Ms)}` : 'On average'
          }
        />
      )}
      {disk ? (
        <DiskUse {...disk} />
      ) : (
        <Stat label="Disk use" value={UNKNOWN} hint={whyNoEngine(system)} />
      )}
      {disk ? (
        <DaysLeft {...disk} />
      ) : (
        <Stat label="Days left" value={UNKNOWN} hint={whyNoEngine(system)} />
      )}
    </div>
  );
}
