// Every command, described once. The table drives the buttons, the keys and the list of shortcuts.
import {
  Aperture,
  Axis3d,
  CircleQuestionMark,
  Copy,
  Download,
  Focus,
  Lightbulb,
  type LucideIcon,
  Magnet,
  Move,
  Pause,
  Plane,
  Redo2,
  Rotate3d,
  Scaling,
  Trash2,
  Undo2,
} from 'lucide-preact';
import { type Choices, type Editor, type View, VIEWS } from '../model/editor';
import type { Tool } from '../model/poses';
import type { Viewport } from '../render/viewport';

export interface Command {
  label: string;
  /** The first is the one that is shown. */
  keys: string[];
  icon?: LucideIcon;
  run(): void;
  isOn?(): boolean;
  isAvailable?(): boolean;
  detail?(): string | undefined;
}

export type Commands = ReturnType<typeof commandsFor>;

const VIEW_LABELS: Record<View, string> = {
  lit: 'Lit',
  light: 'Light only',
  density: 'Density',
  validity: 'Validity',
  atlas: 'Atlas',
  probes: 'Probes',
};

function toggle(editor: Editor, name: keyof Choices) {
  return { run: () => editor.choose({ [name]: !editor.choices[name] }), isOn: () => Boolean(editor.choices[name]) };
}

function editingCommands(editor: Editor) {
  const { history } = editor;
  const tool = (name: Tool) => ({ run: () => editor.choose({ tool: name }), isOn: () => editor.choices.tool === name });
  const isAvailable = () => editor.removables.length > 0;
  return {
    tools: [
      { label: 'Move', keys: ['W'], icon: Move, ...tool('translate') },
      { label: 'Rotate', keys: ['E'], icon: Rotate3d, ...tool('rotate') },
      { label: 'Scale', keys: ['R'], icon: Scaling, ...tool('scale') },
    ],
    handles: [
      { label: 'Local axes', keys: ['X'], icon: Axis3d, ...toggle(editor, 'isLocal') },
      { label: 'Snap', keys: ['N'], icon: Magnet, ...toggle(editor, 'snaps') },
    ],
    selection: [
      { label: 'Duplicate', keys: ['Ctrl+D'], icon: Copy, run: () => editor.duplicate(), isAvailable },
      { label: 'Delete', keys: ['Delete', 'Backspace'], icon: Trash2, run: () => editor.remove(), isAvailable },
    ],
    history: [
      {
        label: 'Undo',
        keys: ['Ctrl+Z'],
        icon: Undo2,
        run: () => editor.undo(),
        isAvailable: () => history.done.length > 0,
        detail: () => history.done.at(-1)?.label,
      },
      {
        label: 'Redo',
        keys: ['Ctrl+Shift+Z', 'Ctrl+Y'],
        icon: Redo2,
        run: () => editor.redo(),
        isAvailable: () => history.undone.length > 0,
        detail: () => history.undone.at(-1)?.label,
      },
    ],
  } satisfies Record<string, Command[]>;
}

export function commandsFor(editor: Editor, viewport: Viewport) {
  return {
    ...editingCommands(editor),
    views: VIEWS.map((view, i) => ({
      label: VIEW_LABELS[view],
      keys: [`${i + 1}`],
      run: () => editor.choose({ view }),
      isOn: () => editor.choices.view === view,
    })),
    camera: [
      { label: 'Frame the selection', keys: ['F'], icon: Focus, run: () => viewport.frameSelection() },
      { label: 'Fly', keys: ['V'], icon: Plane, ...toggle(editor, 'flies') },
      { label: 'Markers', keys: ['M'], icon: Lightbulb, ...toggle(editor, 'showsMarkers') },
      { label: 'Expose for this view', keys: ['0'], icon: Aperture, run: () => viewport.exposeForView() },
    ],
    bake: [
      {
        label: 'Pause the bake',
        keys: ['P'],
        icon: Pause,
        run: () => editor.togglePause(),
        isOn: () => editor.session.state?.paused === true,
      },
    ],
    export: [{ label: 'Export', keys: ['Ctrl+S'], icon: Download, run: () => editor.choose({ dialog: 'export' }) }],
    help: [{ label: 'Shortcuts', keys: ['?'], icon: CircleQuestionMark, run: () => editor.choose({ dialog: 'help' }) }],
  } satisfies Record<string, Command[]>;
}

/** As the table writes it. Shift counts only with Ctrl, since some layouts need it for digits. */
function chordOf({ key, ctrlKey, metaKey, shiftKey }: KeyboardEvent): string {
  const name = key.length === 1 ? key.toUpperCase() : key;
  return ctrlKey || metaKey ? `Ctrl+${shiftKey ? 'Shift+' : ''}${name}` : name;
}

export function listenForKeys(editor: Editor, viewport: Viewport, commands: Commands): void {
  const all = Object.values<Command[]>(commands).flat();
  addEventListener('keydown', (event) => {
    const target = event.target as Element;
    const isTyping = target.matches('input[type=text], input[type=search]');
    const isChoosing = target.matches('select, input[type=range]') && !event.ctrlKey && !event.metaKey;
    const isCovered = document.querySelector('dialog, :popover-open') !== null;
    if (isCovered || isTyping || isChoosing || event.altKey) return;
    if (viewport.navigation.press(event)) return event.preventDefault();
    if (event.key === 'Escape') return viewport.gizmo.isDragging ? viewport.gizmo.cancel() : editor.select(undefined);
    const command = all.find(({ keys }) => keys.includes(chordOf(event)));
    if (!command) return;
    event.preventDefault();
    const isFlicker = event.repeat && command.isOn !== undefined;
    if (!viewport.gizmo.isDragging && !isFlicker && (command.isAvailable?.() ?? true)) command.run();
  });
}

export function Buttons({ of, labelled = false }: { of: Command[]; labelled?: boolean }) {
  return (
    <div class="buttons">
      {of.map((command) => (
        <button
          type="button"
          aria-label={command.label}
          aria-pressed={command.isOn?.()}
          title={`${command.label} ${command.detail?.() ?? ''} (${command.keys[0]})`}
          disabled={command.isAvailable?.() === false}
          onClick={() => command.run()}
        >
          {command.icon && <command.icon />}
          {labelled && command.label}
        </button>
      ))}
    </div>
  );
}
