// What the designer has chosen on this page, and what they can do to the scene.
import { type Bridge, messageOf } from '../wire/bridge';
import { adoptArrays } from '../wire/bulk';
import type { Description, Fields, Quality } from '../wire/messages';
import { type Addition, additionChanges, type Spot } from './additions';
import { withDetails, detailsOf } from './details';
import { History, type Outcome } from './history';
import {
  type Change,
  creation,
  isSameItem,
  type Item,
  redirected,
  type Reference,
  refersTo,
  removal,
  update,
} from './items';
import { isMovable, type Movable, type Tool } from './poses';
import type { Gesture } from './replica';
import type { Scene } from './scene';
import { Session } from './session';
import { STATIC_STYLE, StyleMix } from './styles';

export const VIEWS = ['lit', 'light', 'density', 'validity', 'atlas', 'probes'] as const;
export type View = (typeof VIEWS)[number];

const NOTICE_MS = { plain: 6000, caution: 12000, error: 12000 };
const MOST_NOTICES = 3;
const MOST_FILE_MEBIBYTES = 63; // a file travels in one request

export interface Notice {
  text: string;
  /** The reason that follows the text, in the words of the daemon or of `lumel view`. */
  refusal?: string;
  tone: keyof typeof NOTICE_MS;
}

export interface Choices {
  view: View;
  tool: Tool;
  isLocal: boolean;
  snaps: boolean;
  flies: boolean;
  showsMarkers: boolean;
  /** The irradiance shown as white; 0 until it has been measured. */
  white: number;
  /** In stops, on top of that. */
  exposure: number;
  dialog?: 'export' | 'discard' | 'help' | 'warnings';
  selection: Reference[];
  /** The material slot that the inspector shows. */
  slot: number;
}

function nameOf(items: Reference[]): string {
  return items.length === 1 ? items[0].id || items[0].kind : `${items.length} items`;
}

export class Editor {
  readonly session: Session;
  readonly history: History;
  readonly mix: StyleMix;
  readonly listeners = new Set<() => void>();
  choices: Readonly<Choices>;
  notices: Notice[] = [];
  /** True if the scene had unexported edits when this page opened, or the page has made some since. */
  hasNewEdits = false;
  exportFolder: string;
  /** What was typed in and the scene does not keep: the angles of a rotation, or the hue of a colour that is black. */
  readonly remembered = new Map<string, number[]>();

  constructor(bridge: Bridge, description: Description) {
    this.session = new Session(bridge, description, this);
    this.history = new History(this.session.replica);
    this.mix = new StyleMix(description.loops);
    this.exportFolder = `${description.scene.replaceAll('/', '-')}-baked`;
    const view = VIEWS.find((name) => name === description.show) ?? 'lit';
    this.choices = {
      view,
      tool: 'translate',
      isLocal: false,
      snaps: false,
      flies: false,
      showsMarkers: true,
      white: 0,
      exposure: 0,
      selection: [],
      slot: 0,
    };
  }

  get scene(): Scene {
    return this.session.replica.scene;
  }

  /** Those that still exist. */
  get selected(): Item[] {
    return this.choices.selection.flatMap((chosen) => this.scene.find(chosen) ?? []);
  }

  get movables(): Movable[] {
    return this.selected.filter(isMovable);
  }

  /** The sky and the settings are always there, and only once. */
  get copyables(): Item[] {
    return this.selected.filter(({ id }) => id !== '');
  }

  /** An object's lower details go with it, and a material stays for as long as another object uses it. */
  get removables(): Item[] {
    const chosen = [...detailsOf(this.scene, this.copyables), ...this.copyables];
    if (!chosen.some(({ kind }) => kind === 'material')) return chosen;
    const going = new Set(chosen);
    const staying = this.scene.all('object').filter((object) => !going.has(object));
    return chosen.filter((item) => item.kind !== 'material' || !staying.some(({ given }) => refersTo(given, item)));
  }

  get shownWhite(): number {
    return (this.choices.white || this.session.state?.white || 1) / 2 ** this.choices.exposure;
  }

  /** The styles that something in the scene has, after the static one. */
  get stylesInUse(): string[] {
    const used = [...this.scene.all('light'), ...this.scene.all('material')].flatMap(
      ({ values }) => values.style ?? [],
    );
    return [...new Set([STATIC_STYLE, ...used])];
  }

  changed(): void {
    for (const listener of this.listeners) listener();
  }

  choose(choices: Partial<Choices>): void {
    this.choices = { ...this.choices, ...choices };
    this.changed();
  }

  /** With `toggles`, it joins or leaves the selection. */
  select(item: Reference | undefined, toggles = false): void {
    const kept = toggles ? this.choices.selection : [];
    const others = kept.filter((other) => !item || !isSameItem(other, item));
    this.choose({
      selection: item && others.length === kept.length ? [...kept, { kind: item.kind, id: item.id }] : others,
    });
  }

  notify(text: string, tone: Notice['tone'] = 'plain', refusal?: string): void {
    const notice = { text, tone, refusal };
    this.notices = [...this.notices.filter((other) => other.text !== text), notice].slice(-MOST_NOTICES);
    setTimeout(() => this.dismiss(notice), NOTICE_MS[tone]);
    this.changed();
  }

  dismiss(notice: Notice): void {
    this.notices = this.notices.filter((other) => other !== notice);
    this.changed();
  }

  /** Lets a task run on, and tells the designer if it fails. */
  attempt(what: string, task: Promise<unknown>): void {
    task.catch((error: unknown) => this.notify(what, 'error', messageOf(error)));
  }

  private track(sent: Promise<number | undefined>, refusal: string): void {
    const since = performance.now();
    this.attempt(
      refusal,
      sent.then((version) => {
        if (version === undefined) return;
        this.hasNewEdits = true;
        this.session.expect(version, since);
      }),
    );
    this.changed();
  }

  perform(label: string, changes: Change[], gesture?: Gesture): void {
    if (changes.length === 0) return;
    this.track(this.history.perform(label, withDetails(this.scene, changes), gesture), 'Edit refused');
  }

  set(item: Reference, fields: Fields, gesture?: Gesture): void {
    this.perform(`change ${nameOf([item])}`, [update(item, fields)], gesture);
  }

  /** Takes back a drag that is under way, and leaves the history as it was before. */
  cancel(gesture: Gesture): void {
    this.report('Cancel', this.history.cancel(gesture));
  }

  undo(): void {
    this.report('Undo', this.history.undo());
  }

  redo(): void {
    this.report('Redo', this.history.redo());
  }

  private report(verb: string, outcome: Outcome | undefined): void {
    if (!outcome) return;
    const { spared, renamed, sent } = outcome;
    if (spared.length > 0)
      this.notify(`${verb} kept what somebody else has done to ${nameOf(spared)} since.`, 'caution');
    for (const { item, id } of renamed.filter(({ item }) => item.kind !== 'mesh')) {
      this.notify(`${item.id} is back as ${id}, since another ${item.kind} has its name now.`, 'caution');
    }
    this.track(sent, `${verb} refused`);
  }

  add(what: Addition, spot: Spot): void {
    const changes = additionChanges(this.scene, what, spot);
    this.perform(`add ${nameOf(changes.slice(-1))}`, changes);
    this.select(changes.at(-1));
  }

  /** The copies stand where their originals do, and are selected. An object's copy gets lower details of its own. */
  duplicate(): void {
    const originals = this.copyables;
    const all = [...originals, ...detailsOf(this.scene, originals)];
    const taken = new Set<string>();
    const copies = all.map(({ kind, id }) => ({ kind, id: this.scene.freeId(kind, id, taken) }));
    const places = new Map(all.map((item, i) => [item, i]));
    const changes = all.map((item, i) => {
      const detailed = item.kind === 'object' ? this.scene.get('object', item.values.lod_of) : undefined;
      const copy = detailed && copies[places.get(detailed) ?? -1];
      return creation(copies[i], copy ? redirected(item.given, detailed, copy.id) : item.given);
    });
    this.perform(`duplicate ${nameOf(originals)}`, changes);
    if (originals.length > 0) this.choose({ selection: copies.slice(0, originals.length) });
  }

  remove(): void {
    const { copyables, removables } = this;
    const going = new Set(removables);
    const used = copyables.filter((item) => !going.has(item));
    if (used.length > 0) this.notify(`${nameOf(used)} cannot be deleted while an object uses it.`, 'caution');
    this.perform(`delete ${nameOf(copyables.filter((item) => going.has(item)))}`, removables.map(removal));
  }

  private async decode(type: string, file: File): Promise<Fields> {
    if (file.size > MOST_FILE_MEBIBYTES << 20) {
      throw new Error(`it is past the editor's limit of ${MOST_FILE_MEBIBYTES} MiB; send it with lumel edit`);
    }
    const data = new Uint8Array(await file.arrayBuffer());
    return adoptArrays(await this.session.bridge.ask<Fields>(type, { data }));
  }

  /** Makes the file an image of the scene, and names that in a field of the item. */
  async loadImage(item: Reference, field: string, file: File): Promise<void> {
    const fields = await this.decode('view.image', file);
    const id = this.scene.freeId('image', file.name);
    this.perform(`load ${file.name}`, [creation({ kind: 'image', id }, fields), update(item, { [field]: id })]);
  }

  /** A profile is in candela already, so the light's intensity becomes a multiplier of 1. */
  async loadProfile(light: Item, file: File): Promise<void> {
    const profile = await this.decode('view.profile', file);
    this.perform(`load ${file.name}`, [
      update(light, light.given.profile ? { profile } : { profile, intensity: null }),
    ]);
  }

  togglePause(): void {
    this.attempt('The bake goes on as it was', this.session.ask(this.session.state?.paused ? 'resume' : 'pause'));
  }

  /** With the quality `none`, the scene alone. Yields false if an earlier export is there, and is not to be replaced. */
  async export(path: string, quality: Quality, replaces: boolean): Promise<boolean> {
    const { revision, pending } = this.session.replica;
    const [type, members] =
      quality === 'none' ? ['view.save', { file: path }] : ['view.export', { folder: path, quality }];
    const reply = await this.session.ask<{ quality?: Quality; kept?: boolean }>(type, { ...members, keep: !replaces });
    if (reply.kept) return false;
    if (reply.quality) this.exportFolder = path;
    this.hasNewEdits &&= pending > 0 || revision !== this.session.replica.revision;
    this.notify(`Exported to ${path}, ${reply.quality ? `at ${reply.quality} quality` : 'without light'}.`);
    return true;
  }

  /** Edits outlive the page, so only the daemon knows of those from before a reload. */
  async recallEdits(): Promise<void> {
    const { unexported } = await this.session.ask<{ unexported: boolean }>('status');
    this.hasNewEdits ||= unexported;
    this.changed();
  }

  /** Makes the scene the file again. */
  async discard(): Promise<void> {
    await this.session.ask('view.discard');
    this.history.clear();
    this.hasNewEdits = false;
    this.notify('The scene is the file again.');
  }
}
