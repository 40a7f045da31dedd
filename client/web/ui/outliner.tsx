// The list of the scene's items. Only the rows in view are made, since a level may have thousands.
import { ChevronDown, ChevronRight, Search } from 'lucide-preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Editor } from '../model/editor';
import { isSameItem, type Item } from '../model/items';
import type { Scene } from '../model/scene';
import type { Viewport } from '../render/viewport';
import { cssColor } from './inputs';
import { sortOf } from './kinds';

const ROW_PIXELS = 24;
const GROUPS = { light: 'Lights', grid: 'Probe grids', object: 'Objects', material: 'Materials' } as const;
const COLLATOR = new Intl.Collator(undefined, { numeric: true });

interface Heading {
  kind: 'heading';
  title: string;
  count: number;
}

function linesOf(scene: Scene, filter: string, folded: string[]): (Item | Heading)[] {
  const groups = Object.entries(GROUPS).flatMap(([kind, title]) => {
    const items = (scene.all(kind as keyof typeof GROUPS) as Item[]).filter(({ id }) =>
      id.toLowerCase().includes(filter),
    );
    const heading: Heading = { kind: 'heading', title, count: items.length };
    if (items.length === 0) return [];
    return folded.includes(title) ? [heading] : [heading, ...items.sort((a, b) => COLLATOR.compare(a.id, b.id))];
  });
  return filter ? groups : [scene.only('environment'), scene.only('settings'), ...groups];
}

function ItemLine({ editor, viewport, item }: { editor: Editor; viewport: Viewport; item: Item }) {
  const { label, icon: Icon } = sortOf(item);
  const isSelected = editor.choices.selection.some((chosen) => isSameItem(chosen, item));
  const tag = item.kind === 'light' ? (item.values.mode === 'baked' ? item.values.style : item.values.mode) : undefined;
  return (
    <button
      type="button"
      class={`line ${item.kind}`}
      aria-pressed={isSelected}
      title={item.id}
      onClick={({ shiftKey, ctrlKey, metaKey }) => editor.select(item, shiftKey || ctrlKey || metaKey)}
      onDblClick={() => viewport.frameSelection()}
    >
      {item.kind === 'material' ? <i class="swatch" style={{ background: cssColor(item.values.albedo) }} /> : <Icon />}
      <span class="name">{item.id || label}</span>
      {tag && <small>{tag}</small>}
    </button>
  );
}

export function Outliner({ editor, viewport }: { editor: Editor; viewport: Viewport }) {
  const [filter, setFilter] = useState('');
  const [folded, setFolded] = useState<string[]>([]);
  const [scrolled, setScrolled] = useState(0);
  const list = useRef<HTMLDivElement>(null);
  const { revision } = editor.session.replica;
  const lines = useMemo(() => linesOf(editor.scene, filter.toLowerCase(), folded), [revision, filter, folded]);
  const latest = editor.choices.selection.at(-1);
  useEffect(() => {
    const top = ROW_PIXELS * lines.findIndex((line) => latest && line.kind !== 'heading' && isSameItem(line, latest));
    const { scrollTop, clientHeight } = list.current!;
    if (top >= 0 && (top < scrollTop || top + ROW_PIXELS > scrollTop + clientHeight))
      list.current!.scrollTop = top - clientHeight / 2;
  }, [latest]);

  const first = Math.min(Math.floor(scrolled / ROW_PIXELS), lines.length);
  const shown = lines.slice(first, first + Math.ceil(Math.max(screen.height, innerHeight) / ROW_PIXELS));
  const fold = (title: string) =>
    setFolded(folded.includes(title) ? folded.filter((other) => other !== title) : [...folded, title]);
  return (
    <nav class="outliner" aria-label="Scene">
      <label class="search">
        <Search />
        <input
          type="search"
          placeholder="Find"
          aria-label="Find"
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
      </label>
      <div class="lines" ref={list} onScroll={({ currentTarget }) => setScrolled(currentTarget.scrollTop)}>
        <div style={{ height: ROW_PIXELS * lines.length, paddingTop: ROW_PIXELS * first }}>
          {shown.map((line) =>
            line.kind === 'heading' ? (
              <button
                type="button"
                key={line.title}
                class="line heading"
                aria-expanded={!folded.includes(line.title)}
                onClick={() => fold(line.title)}
              >
                {folded.includes(line.title) ? <ChevronRight /> : <ChevronDown />}
                <span class="name">{line.title}</span>
                <small>{line.count}</small>
              </button>
            ) : (
              <ItemLine key={`${line.kind} ${line.id}`} editor={editor} viewport={viewport} item={line} />
            ),
          )}
        </div>
      </div>
    </nav>
  );
}
