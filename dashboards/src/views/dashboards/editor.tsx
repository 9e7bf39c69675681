/** A dashboard while it is being edited. Nothing reaches the server until it is saved. */
import {
  ArrowDown,
  ArrowUp,
  Copy,
  GripVertical,
  Pencil,
  Plus,
  Settings2,
  Trash2,
} from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { ApiError, getAll, request } from '../../api/client.ts';
import { useAction } from '../../api/use-query.ts';
import { Button } from '../../kit/button.tsx';
import { Dialog } from '../../kit/dialog.tsx';
import { Card, Page } from '../../kit/page.tsx';
import { Menu } from '../../kit/popover.tsx';
import { Empty, Notice, sentence } from '../../kit/states.tsx';
import { toast } from '../../kit/toast.tsx';
import { href, navigate } from '../../shell/route.ts';
import { useArranging } from './arranging.ts';
import { DetailsDialog } from './details-dialog.tsx';
import { changeDraft, type Draft, dropDraft } from './drafts.ts';
import { Grid, type PanelControls } from './grid.tsx';
import { added, readingOrder, settled, swapped } from './layout.ts';
import { PanelDialog } from './panel-dialog.tsx';
import { type Dashboard, type Panel, PANELS_MAX, RANGE_DEFAULT, titleOf } from './types.ts';

type Saving = 'save' | 'overwrite' | 'copy';

/** Panels are saved in reading order, which is then the order of the Tab key. */
async function save(dashboard: Dashboard, how: Saving): Promise<Dashboard> {
  const { id, title, description, range, panels } = dashboard;
  const body = {
    title,
    description,
    range,
    panels: readingOrder(panels).map((index) => panels[index]),
  };
  if (how === 'copy')
    return request('POST', 'dashboards', { body: { ...body, title: `${title} (copy)` } });
  const base =
    how === 'save'
      ? dashboard
      : (await getAll<Dashboard>('dashboards')).find((other) => other.id === id);
  return request('PUT', `dashboards/${id}`, { body: { ...body, revision: base?.revision } });
}

interface ArrangedProps {
  dashboard: Dashboard;
  onChange: (panels: Panel[]) => void;
  onEdit: (index: number) => void;
}

function ArrangedGrid({
  dashboard: { panels, range = RANGE_DEFAULT },
  onChange,
  onEdit,
}: ArrangedProps): VNode {
  const { drag, said, grab, press } = useArranging(panels, onChange);
  function controls(panel: Panel, index: number): PanelControls {
    const title = titleOf(panel);
    const handle = (how: 'move' | 'resize') => ({
      onPointerDown: (event: PointerEvent) => grab(event, index, how),
      onKeyDown: (event: KeyboardEvent) => press(event, index, how),
      'aria-describedby': 'arranging-help',
    });
    const duplicate = {
      label: 'Duplicate',
      icon: Copy,
      onSelect: () => onChange(added(panels, panel)),
    };
    const items = [
      { label: 'Edit', icon: Pencil, onSelect: () => onEdit(index) },
      ...(panels.length < PANELS_MAX ? [duplicate] : []),
      {
        label: 'Move earlier',
        icon: ArrowUp,
        onSelect: () => onChange(swapped(panels, index, -1)),
      },
      { label: 'Move later', icon: ArrowDown, onSelect: () => onChange(swapped(panels, index, 1)) },
      {
        label: 'Remove',
        icon: Trash2,
        danger: true,
        onSelect: () => onChange(settled(panels.toSpliced(index, 1))),
      },
    ];
    return {
      grip: (
        <button
          type="button"
          class="panel-grip wide-only"
          aria-label={`Move ${title}`}
          {...handle('move')}
        >
          <GripVertical size={16} />
        </button>
      ),
      actions: <Menu compact label={`Actions for ${title}`} items={items} />,
      corner: (
        <button
          type="button"
          class="panel-corner wide-only"
          aria-label={`Resize ${title}`}
          {...handle('resize')}
        />
      ),
    };
  }
  return (
    <>
      <Grid panels={drag?.panels ?? panels} range={range} controls={controls} drag={drag} />
      <div class="visually-hidden" role="status">
        {said}
      </div>
    </>
  );
}

function Conflict({ error, onSave }: { error: Error; onSave: (how: Saving) => void }): VNode {
  return (
    <Notice tone="danger">
      <p>
        <strong>Your changes are not saved.</strong> {sentence(error)}
      </p>
      <div class="row conflict-actions">
        <Button compact onClick={() => onSave('copy')}>
          Save mine as a copy
        </Button>
        <Button compact onClick={() => onSave('overwrite')}>
          Overwrite theirs
        </Button>
      </div>
    </Notice>
  );
}

/** A number is the panel that is being edited. */
type Open = number | 'new' | 'details' | 'discard' | undefined;

interface EditorDialogProps {
  dashboard: Dashboard;
  open: Open;
  close: () => void;
}

function EditorDialog({ dashboard, open, close }: EditorDialogProps): VNode {
  const { id, panels } = dashboard;
  const setPanels = (panels: Panel[]): void => changeDraft(id, { panels });
  return (
    <>
      {open === 'new' && (
        <PanelDialog
          range={dashboard.range}
          onClose={close}
          onSubmit={(panel) => setPanels(added(panels, panel))}
        />
      )}
      {typeof open === 'number' && (
        <PanelDialog
          panel={panels[open]}
          range={dashboard.range}
          onClose={close}
          onSubmit={(panel) => setPanels(panels.with(open, panel))}
        />
      )}
      {open === 'details' && (
        <DetailsDialog
          heading="Title and time range"
          submitLabel="Apply"
          details={dashboard}
          onClose={close}
          onSubmit={(details) => changeDraft(id, details)}
        />
      )}
      {open === 'discard' && (
        <Dialog
          danger
          title="Discard your changes?"
          submitLabel="Discard"
          onClose={close}
          onSubmit={() => dropDraft(id)}
        >
          <p>The dashboard stays as it was last saved.</p>
        </Dialog>
      )}
    </>
  );
}

interface EditorProps {
  draft: Draft;
  onSaved: (saved: Dashboard) => void;
}

export function Editor({ draft: { dashboard, isChanged }, onSaved }: EditorProps): VNode {
  const { id, panels } = dashboard;
  const [open, setOpen] = useState<Open>();
  const setPanels = (panels: Panel[]): void => changeDraft(id, { panels });
  const saving = useAction(async (how: Saving) => {
    const saved = await save(dashboard, how);
    if (saved.id === id) onSaved(saved);
    else navigate(`dashboards/${saved.id}`);
    dropDraft(id);
    toast(`Saved ${saved.title}.`);
  });
  const { error } = saving;
  const add = (
    <Button icon={Plus} disabled={panels.length >= PANELS_MAX} onClick={() => setOpen('new')}>
      Add a panel
    </Button>
  );
  const actions = (
    <>
      {add}
      <Button icon={Settings2} label="Title and time range" onClick={() => setOpen('details')} />
      <Button onClick={() => (isChanged ? setOpen('discard') : dropDraft(id))}>Cancel</Button>
      <Button variant="primary" busy={saving.busy} onClick={() => saving.run('save')}>
        Save
      </Button>
    </>
  );
  const help = (
    <span id="arranging-help" class="wide-only">
      Drag a panel by its title or its corner. Arrow keys move it, and with Shift resize it.
    </span>
  );
  return (
    <Page
      title={dashboard.title}
      subtitle={help}
      back={{ href: href('dashboards'), label: 'Dashboards' }}
      actions={actions}
    >
      {error &&
        (error instanceof ApiError && error.status === 409 ? (
          <Conflict error={error} onSave={saving.run} />
        ) : (
          <Notice tone="danger">{sentence(error)}</Notice>
        ))}
      {panels.length > 0 ? (
        <ArrangedGrid dashboard={dashboard} onChange={setPanels} onEdit={setOpen} />
      ) : (
        <Card>
          <Empty
            icon={Plus}
            title="No panels yet"
            action={<Button onClick={() => setOpen('new')}>Add the first panel</Button>}
          >
            A panel is a chart, a single value, a gauge or a table.
          </Empty>
        </Card>
      )}
      <EditorDialog dashboard={dashboard} open={open} close={() => setOpen(undefined)} />
    </Page>
  );
}
