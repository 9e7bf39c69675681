/** A chosen file: its options, a preview of how it is read, and the upload. */
import { FileText, Upload, X } from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Query, request } from '../../api/client.ts';
import { type QueryState, useAction, useQuery } from '../../api/use-query.ts';
import { Button } from '../../kit/button.tsx';
import { SelectField, TextField } from '../../kit/form.tsx';
import { formatBytes, plural } from '../../kit/format.ts';
import { Card } from '../../kit/page.tsx';
import { Loading, Notice, sentence } from '../../kit/states.tsx';
import { useSettled } from '../../kit/use-settled.ts';
import { setParams } from '../../shell/route.ts';
import { Progress, type Report, ReportFacts } from './import-report.tsx';
import { type PreviewReading, ReadingsTable } from './readings-table.tsx';
import { upload } from './upload.ts';

/** A little more than a preview reads, so that it can tell whether it saw the whole file. */
const PREVIEW_BYTES = 4.25 * 1024 * 1024;
const TIME_FORMATS = ['dmy', 'mdy', 'ymd', 'epoch', 's', 'ms', 'us', 'ns', 'serial'];
const DECIMAL_MARKS = [
  { value: '', label: 'Detect' },
  { value: 'point', label: 'Point' },
  { value: 'comma', label: 'Comma' },
];

type Options = Partial<
  Record<
    | 'device'
    | 'sensor'
    | 'tz'
    | 'timeColumn'
    | 'timeFormat'
    | 'deviceColumn'
    | 'decimal'
    | 'encoding',
    string
  >
>;

interface Preview extends Report {
  complete: boolean;
  sample: PreviewReading[];
}

function OptionFields({
  options,
  onChange,
}: {
  options: Options;
  onChange: (options: Options) => void;
}): VNode {
  const field = (key: keyof Options) => ({
    value: options[key] ?? '',
    onChange: (text: string) => onChange({ ...options, [key]: text || undefined }),
  });
  return (
    <div class="columns">
      <TextField label="Device" hint="For rows that name none." {...field('device')} />
      <TextField
        label="Time zone"
        hint="For times that carry none."
        suggestions={Intl.supportedValuesOf('timeZone')}
        {...field('tz')}
      />
      <TextField label="Time column" placeholder="Detect" {...field('timeColumn')} />
      <TextField
        label="Time format"
        placeholder="Detect"
        suggestions={TIME_FORMATS}
        {...field('timeFormat')}
      />
      <TextField label="Device column" placeholder="Detect" {...field('deviceColumn')} />
      <SelectField label="Decimal mark" options={DECIMAL_MARKS} {...field('decimal')} />
      <TextField label="Sensor" hint="For a file with one column of values." {...field('sensor')} />
      <TextField label="Encoding" placeholder="Detect" {...field('encoding')} />
    </div>
  );
}

function Findings({ preview: { data, error } }: { preview: QueryState<Preview> }): VNode {
  if (error) return <Notice tone="danger">{sentence(error)}</Notice>;
  if (!data) return <Loading compact />;
  return (
    <>
      <Notice tone={data.readings > 0 ? 'good' : 'warning'}>
        {data.complete ? 'The file' : 'The beginning of the file'} has{' '}
        {plural(data.readings, 'reading')}.
      </Notice>
      <ReportFacts report={data} />
      <ReadingsTable readings={data.sample} />
    </>
  );
}

export function ImportForm({ file, onClose }: { file: File; onClose: () => void }): VNode {
  const [options, setOptions] = useState<Options>({
    device: file.name.replace(/(\.\w{1,7})?(\.gz)?$/, '') || undefined,
  });
  const [sentBytes, setSentBytes] = useState(0);
  const query: Query = useSettled(options);
  const preview = useQuery(
    (signal) =>
      request<Preview>('POST', 'imports/preview', {
        query,
        body: file.slice(0, PREVIEW_BYTES),
        signal,
      }),
    [query],
    { keep: true },
  );
  const leaving = useRef(new AbortController());
  useEffect(() => () => leaving.current.abort(), []);
  const start = useAction(async () => {
    setParams({ id: await upload(file, options, setSentBytes, leaving.current.signal) });
    onClose();
  });
  return (
    <div class="beside">
      <Card>
        <div class="stack">
          <div class="row chosen-file">
            <span class="state-icon tone-accent">
              <FileText size={22} />
            </span>
            <div class="grow">
              <h2 class="truncate" title={file.name}>
                {file.name}
              </h2>
              <span class="muted small">{formatBytes(file.size)}</span>
            </div>
            <Button
              variant="ghost"
              icon={X}
              label={start.busy ? 'Cancel the upload' : 'Choose another file'}
              onClick={onClose}
            />
          </div>
          <OptionFields options={options} onChange={setOptions} />
          {start.busy && (
            <Progress label="Uploading; stay on this page" done={sentBytes} total={file.size} />
          )}
          {start.error && <Notice tone="danger">{sentence(start.error)}</Notice>}
          <div class="row form-actions">
            <Button
              variant="primary"
              icon={Upload}
              busy={start.busy}
              disabled={!preview.data}
              onClick={() => start.run()}
            >
              Import
            </Button>
          </div>
        </div>
      </Card>
      <Card title="Preview">
        <div class="stack">
          <Findings preview={preview} />
        </div>
      </Card>
    </div>
  );
}
