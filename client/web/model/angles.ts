// A rotation as the inspector shows it: degrees about X, Y and Z, applied as heading, pitch and roll.
import { Euler, MathUtils, Quaternion } from 'three';

const ORDER = 'YXZ';
const SAME_TURN = 1e-5; // radians

export function turnOf(degrees: number[]): Quaternion {
  const [pitch, heading, roll] = degrees.map(MathUtils.degToRad);
  return new Quaternion().setFromEuler(new Euler(pitch, heading, roll, ORDER));
}

/** Many angles give one rotation. Those that were `typed` stand while they give it, and otherwise the smallest do. */
export function anglesOf(turn: Quaternion, typed?: number[]): number[] {
  if (typed && turnOf(typed).angleTo(turn) < SAME_TURN) return typed;
  const { x, y, z } = new Euler().setFromQuaternion(turn, ORDER);
  const usual = [x, y, z].map(MathUtils.radToDeg);
  const opposite = [-usual[0], usual[1], usual[2]].map((degrees) => degrees + (degrees > 0 ? -180 : 180));
  const size = (angles: number[]) => angles.reduce((sum, degrees) => sum + Math.abs(degrees), 0);
  return size(opposite) < size(usual) - 1 ? opposite : usual;
}
