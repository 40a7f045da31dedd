// Every command, described once. The table drives the buttons, the keys and the list of shortcuts.
import {
  Aperture,
  Axis3d,
  CircleQuestionMark,
  Copy,
  Download,
  Eraser,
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
import { suitsAny, type Tool } from '../model/poses';
import type { Viewport } from '../render/viewport';

export interface Command {
  label: string;
  /** The first, if there is any, is the one that is shown. */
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

function handleCommands(editor: Editor) {
  const hasHandles = () => editor.choices.view !== 'atlas';
  const tool = (name: Tool) => ({
    run: () => editor.choose({ tool: name }),
    isOn: () => editor.choices.tool === name,
    isAvailable: () => hasHandles() && (editor.movables.length === 0 || suitsAny(name, editor.movables)),
  });
  const hasAxes = () => hasHandles() && editor.choices.tool !== 'scale';
  return {
    tools: [
      { label: 'Move', keys: ['W'], icon: Move, ...tool('translate') },
      { label: 'Rotate', keys: ['E'], icon: Rotate3d, ...tool('rotate') },
      { label: 'Scale', keys: ['R'], icon: Scaling, ...tool('scale') },
    ],
    handles: [
      { label: 'Local axes', keys: ['X'], icon: Axis3d, ...toggle(editor, 'isLocal'), isAvailable: hasAxes },
      { label: 'Snap', keys: ['N'], icon: Magnet, ...toggle(editor, 'snaps'), isAvailable: hasHandles },
    ],
  } satisfies Record<string, Command[]>;
}

function editingCommands(editor: Editor) {
  const { history } = editor;
  const discard = {
    label: 'Discard all edits',
    keys: [],
    icon: Eraser,
    run: () => editor.choose({ dialog: 'discard' }),
  };
  return {
    selection: [
      {
        label: 'Duplicate',
        keys: ['Ctrl+D'],
        icon: Copy,
        run: () => editor.duplicate(),
        isAvailable: () => editor.copyables.length > 0,
      },
      {
        label: 'Delete',
        keys: ['Delete', 'Backspace'],
        icon: Trash2,
        run: () => editor.remove(),
        isAvailable: () => editor.removables.length > 0,
      },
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
      ...(editor.session.description.from_file ? [discard] : []),
    ],
  } satisfies Record<string, Command[]>;
}

export function commandsFor(editor: Editor, viewport: Viewport) {
  const showsLevel = () => editor.choices.view !== 'atlas';
  const isLive = () => editor.session.link === 'live';
  return {
    ...handleCommands(editor),
    ...editingCommands(editor),
    views: VIEWS.map((view, i) => ({
      label: VIEW_LABELS[view],
      keys: [`${i + 1}`],
      run: () => editor.choose({ view }),
      isOn: () => editor.choices.view === view,
    })),
    camera: [
      { label: 'Frame the selection', keys: ['F'], icon: Focus, run: () => viewport.frameSelection() },
      { label: 'Fly', keys: ['V'], icon: Plane, ...toggle(editor, 'flies'), isAvailable: showsLevel },
      { label: 'Markers', keys: ['M'], icon: Lightbulb, ...toggle(editor, 'showsMarkers'), isAvailable: showsLevel },
      {
        label: 'Expose for this view',
        keys: ['0'],
        icon: Aperture,
        run: () => viewport.exposeForView(),
        isAvailable: showsLevel,
      },
    ],
    bake: [
      {
        label: 'Pause the bake',
        keys: ['P'],
        icon: Pause,
        run: () => editor.togglePause(),
        isOn: () => editor.session.state?.paused === true,
        isAvailable: isLive,
      },
    ],
    export: [
      {
        label: 'Export',
        keys: ['Ctrl+S'],
        icon: Download,
        run: () => editor.choose({ dialog: 'export' }),
        isAvailable: isLive,
      },
    ],
    help: [{ label: 'Shortcuts', keys: ['?'], icon: CircleQuestionMark, run: () => editor.choose({ dialog: 'help' }) }],
  } satisfies Record<string, Command[]>;
}

/** As the table writes it. Shift counts only with Ctrl, since some layouts need it for digits. */
function chordOf({ key, ctrlKey, metaKey, shiftKey }: KeyboardEvent): string {
  const name = key.length === 1 ? key.toUpperCase() : key;
  return ctrlKey || metaKey ? `Ctrl+${shiftKey ? 'Shift+' : ''}${name}` : name;
}

/** The commands that work from a text field too, where they first apply what was typed. */
const CHORDS_WHILE_TYPING = ['Ctrl+Z', 'Ctrl+Shift+Z', 'Ctrl+Y', 'Ctrl+S'];
/** The keys that a dropdown or a slider keeps. It would take letters and digits too, to choose by their initials. */
const CHOOSING_KEYS = /^(Arrow.*|Page.*|Home|End|Enter|Tab| )$/;

export function listenForKeys(editor: Editor, viewport: Viewport, commands: Commands): void {
  const all = Object.values<Command[]>(commands).flat();
  addEventListener('keydown', (event) => {
    const target = event.target as HTMLElement;
    const chord = chordOf(event);
    if (document.querySelector('dialog, :popover-open') || event.altKey) return;
    if (target.matches('input[type=text], input[type=search]')) {
      if (!CHORDS_WHILE_TYPING.includes(chord) || (target.matches('[type=search]') && chord !== 'Ctrl+S')) return;
      target.blur();
    } else if (target.matches('select, input[type=range]')) {
      if (CHOOSING_KEYS.test(event.key)) return;
      if (chord.length === 1) event.preventDefault();
    }
    if (viewport.navigation.press(event)) return event.preventDefault();
    if (event.key === 'Escape') return viewport.gizmo.isDragging ? viewport.gizmo.cancel() : editor.select(undefined);
    const command = all.find(({ keys }) => keys.includes(chord));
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
          title={[command.label, command.detail?.(), command.keys[0] && `(${command.keys[0]})`]
            .filter(Boolean)
            .join(' ')}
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
