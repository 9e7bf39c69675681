/** What can be done to a device: edit its labels, rename it, merge another into it, delete it. */
import { Merge, Pencil, TextCursorInput, Trash2 } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { get, request } from '../../api/client.ts';
import type { Device, List } from '../../api/types.ts';
import { useQuery } from '../../api/use-query.ts';
import { Button } from '../../kit/button.tsx';
import { Dialog } from '../../kit/dialog.tsx';
import { Chip, TextField } from '../../kit/form.tsx';
import { Menu } from '../../kit/popover.tsx';
import { DeviceList } from '../../kit/sensor-picker.tsx';
import { Notice } from '../../kit/states.tsx';
import { toast } from '../../kit/toast.tsx';
import { href, navigate } from '../../shell/route.ts';
import { edit } from './edit.ts';

interface DialogProps {
  device: Device;
  onClose: () => void;
}

/** An edit can outlast the visit, and must not then pull the user away from another view. */
function leaveFor(device: string, path: string, query = {}): void {
  const here = new URLSearchParams(location.hash.split('?')[1]).get('device');
  if (location.hash.startsWith(href('device')) && here === device)
    navigate(path, query, { replace: true });
}

function EditDialog({ device, onClose, onDone }: DialogProps & { onDone: () => void }): VNode {
  const [displayName, setDisplayName] = useState(device.displayName ?? '');
  const [tags, setTags] = useState(device.tags);
  const [draft, setDraft] = useState('');
  const known = useQuery((signal) => get<List<{ tag: string }>>('tags', {}, signal), []);
  const withDraft = [...new Set([...tags, ...(draft.trim() ? [draft.trim()] : [])])];
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' || draft === '') return;
    event.preventDefault();
    setTags(withDraft);
    setDraft('');
  };
  const save = async (): Promise<void> => {
    const body = { displayName: displayName.trim() || null, tags: withDraft };
    await request('PATCH', 'devices', { query: { device: device.device }, body });
    onDone();
  };
  return (
    <Dialog title="Edit the device" onClose={onClose} onSubmit={save}>
      <TextField
        label="Display name"
        value={displayName}
        onChange={setDisplayName}
        placeholder={device.device}
        hint="Only a label. The device keeps its name in the API."
      />
      <div onKeyDown={onKeyDown}>
        <TextField
          label="Add a tag"
          value={draft}
          onChange={setDraft}
          placeholder="line:2"
          hint="Enter adds it. Tags filter the fleet, and alert rules can cover a tag."
          suggestions={known.data?.data.map(({ tag }) => tag).filter((tag) => !tags.includes(tag))}
        />
      </div>
      {tags.length > 0 && (
        <div class="row">
          {tags.map((tag) => (
            <Chip
              key={tag}
              label={tag}
              onRemove={() => setTags(tags.filter((other) => other !== tag))}
            />
          ))}
        </div>
      )}
    </Dialog>
  );
}

function RenameDialog({ device: { device }, onClose }: DialogProps): VNode {
  const [to, setTo] = useState(device);
  const rename = async (): Promise<void> => {
    await edit('POST', 'devices/rename', { query: { device }, body: { to } });
    toast(`Renamed to ${to}`);
    leaveFor(device, 'device', { device: to });
  };
  return (
    <Dialog
      title="Rename the device"
      onClose={onClose}
      onSubmit={rename}
      submitLabel="Rename"
      submitDisabled={to === device || to === ''}
    >
      <p class="wrap">
        Its history moves to the new name. Do this when its topic changes: a message that still
        comes as <b>{device}</b> starts a new device.
      </p>
      <TextField label="New name" value={to} onChange={setTo} />
    </Dialog>
  );
}

function TakeOverDialog({
  device: { device },
  onClose,
  onDone,
}: DialogProps & { onDone: () => void }): VNode {
  const [from, setFrom] = useState<string>();
  const takeOver = async (): Promise<void> => {
    await edit('POST', 'devices/take-over', { query: { device }, body: { from } });
    toast(`Took over the history of ${from}`);
    onDone();
  };
  return (
    <Dialog
      title="Take over a history"
      onClose={onClose}
      onSubmit={takeOver}
      submitLabel="Take over"
      submitDisabled={from === undefined}
    >
      <p class="wrap">
        Which device did <b>{device}</b> replace?
      </p>
      <DeviceList value={from} onChange={setFrom} except={device} />
      {from !== undefined && (
        <Notice tone="warning">
          The readings of <b>{from}</b> move to this device, and <b>{from}</b> is removed. This
          cannot be undone.
        </Notice>
      )}
    </Dialog>
  );
}

function DeleteDialog({ device: { device }, onClose }: DialogProps): VNode {
  const remove = async (): Promise<void> => {
    await edit('DELETE', 'devices', { query: { device } });
    toast(`Deleted ${device}`);
    leaveFor(device, 'fleet');
  };
  return (
    <Dialog
      danger
      title="Delete the device?"
      onClose={onClose}
      onSubmit={remove}
      submitLabel="Delete the device"
    >
      <p class="wrap">
        <b>{device}</b> is deleted with all its sensors and readings. This cannot be undone.
      </p>
      <p class="muted">If it publishes again, it comes back with no history.</p>
    </Dialog>
  );
}

interface DeviceActionsProps {
  device: Device;
  onEdited: () => void;
  onMerged: () => void;
}

export function DeviceActions({ device, onEdited, onMerged }: DeviceActionsProps): VNode {
  const [open, setOpen] = useState<'edit' | 'rename' | 'take-over' | 'delete'>();
  const shared = { device, onClose: () => setOpen(undefined) };
  const items = [
    { label: 'Rename…', icon: TextCursorInput, onSelect: () => setOpen('rename') },
    { label: 'Take over a history…', icon: Merge, onSelect: () => setOpen('take-over') },
    { label: 'Delete…', icon: Trash2, danger: true, onSelect: () => setOpen('delete') },
  ];
  return (
    <>
      <Button icon={Pencil} onClick={() => setOpen('edit')}>
        Edit
      </Button>
      <Menu label="More actions" items={items} />
      {open === 'edit' && <EditDialog {...shared} onDone={onEdited} />}
      {open === 'rename' && <RenameDialog {...shared} />}
      {open === 'take-over' && <TakeOverDialog {...shared} onDone={onMerged} />}
      {open === 'delete' && <DeleteDialog {...shared} />}
    </>
  );
}
