/** The CQL advisor: a gauge for each habit of other clients that would hurt under load. */
import { Check } from 'lucide-preact';
import type { VNode } from 'preact';
import { formatCount } from '../../kit/format.ts';
import { Badge, Card } from '../../kit/page.tsx';
import { Empty, sentence } from '../../kit/states.tsx';
import { type Finding, type System, whyNoEngine } from './types.ts';

const NAMES: Record<string, string> = {
  unprepared: 'Unprepared statements',
  unpaged: 'Reads without paging',
  allow_filtering: 'ALLOW FILTERING',
  scan_without_bypass_cache: 'Scans without BYPASS CACHE',
  consistency_any: 'Consistency ANY',
  consistency_all: 'Consistency ALL',
  consistency_not_local: 'Non-local consistency',
};

const nameOf = ({ finding }: Finding): string => NAMES[finding] ?? finding;
const placeOf = ({ finding }: Finding): number => Object.keys(NAMES).indexOf(finding);

function Findings({ findings }: { findings: Finding[] }): VNode {
  return (
    <div class="stack">
      <ul class="findings">
        {findings
          .toSorted((a, b) => placeOf(a) - placeOf(b))
          .map((finding) => (
            <li
              key={finding.finding}
              class={finding.statements > 0 ? 'tone-warning' : 'tone-good'}
              title={finding.advice}
            >
              <span class="finding-count numeric">
                {formatCount(finding.statements)}
                {finding.statements === 0 && <Check size={16} />}
              </span>
              <span class="muted small">{nameOf(finding)}</span>
            </li>
          ))}
      </ul>
      {findings
        .filter(({ statements }) => statements > 0)
        .map((finding) => (
          <div key={finding.finding} class="field">
            <p>
              <strong>{nameOf(finding)}.</strong> {sentence(new Error(finding.advice))}
            </p>
            <div class="code">
              <pre>{finding.sample}</pre>
            </div>
          </div>
        ))}
      <p class="muted small">
        Statements from other CQL clients since the engine started. Tidewell's own never count.
      </p>
    </div>
  );
}

export function Advisor({ system }: { system: System }): VNode {
  const { advisor } = system;
  const isClean = advisor?.every(({ statements }) => statements === 0);
  const verdict = advisor && (
    <Badge dot tone={isClean ? 'good' : 'warning'}>
      {isClean ? 'No findings' : 'Has advice'}
    </Badge>
  );
  return (
    <Card title="CQL advisor" actions={verdict}>
      {advisor ? <Findings findings={advisor} /> : <Empty compact title={whyNoEngine(system)} />}
    </Card>
  );
}
