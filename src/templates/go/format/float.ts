type FloatStyle = 'e' | 'f' | 'g';

/** The number 0.`digits` × 10^`point`. Zero has no digits, and there are no trailing zeros. */
interface Decimal {
  readonly digits: string;
  readonly point: number;
}

function decimal(digits: string, point: number): Decimal {
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return { digits: digits.slice(0, end), point: end === 0 ? 1 : point };
}

/** The fewest digits that read back as the same float. */
function shortest(magnitude: number): Decimal {
  const [mantissa = '', exponent] = magnitude.toExponential().split('e');
  return decimal(mantissa.replace('.', ''), Number(exponent) + 1);
}

/** Every digit: a float is an integer over 2^n, which is that integer times 5^n over 10^n. */
function exact(magnitude: number): Decimal {
  let scaled = magnitude;
  let places = 0;
  for (; !Number.isInteger(scaled); places++) scaled *= 2;
  const digits = (BigInt(scaled) * 5n ** BigInt(places)).toString();
  return decimal(digits, digits.length - places);
}

/** Keeps `count` digits. A tie goes to the even one, where `toFixed` would round up. */
function round({ digits, point }: Decimal, count: number): Decimal {
  if (count >= digits.length) return { digits, point };
  if (count < 0) return decimal('', 0);
  const kept = BigInt(digits.slice(0, count));
  const dropped = digits.slice(count);
  const up = dropped === '5' ? kept % 2n === 1n : dropped > '5';
  const rounded = (up ? kept + 1n : kept).toString();
  return decimal(rounded, point + rounded.length - count);
}

function exponential({ digits, point }: Decimal, places: number): string {
  const fraction = places > 0 ? `.${digits.slice(1).padEnd(places, '0')}` : '';
  const exponent = String(Math.abs(point - 1)).padStart(2, '0');
  return `${digits[0] ?? '0'}${fraction}e${point < 1 ? '-' : '+'}${exponent}`;
}

function fixed({ digits, point }: Decimal, places: number): string {
  const whole = point > 0 ? digits.slice(0, point).padEnd(point, '0') : '0';
  const fraction = point > 0 ? digits.slice(point) : '0'.repeat(-point) + digits;
  return places > 0 ? `${whole}.${fraction.padEnd(places, '0')}` : whole;
}

function general(value: Decimal, exponentFrom: number): string {
  const exponent = value.point - 1;
  return exponent < -4 || exponent >= exponentFrom
    ? exponential(value, value.digits.length - 1)
    : fixed(value, value.digits.length - value.point);
}

function formatMagnitude(magnitude: number, style: FloatStyle, precision: number | undefined): string {
  if (style === 'g' && precision === undefined) return general(shortest(magnitude), 6);
  const places = precision ?? 6;
  const value = exact(magnitude);
  if (style === 'e') return exponential(round(value, places + 1), places);
  if (style === 'f') return fixed(round(value, value.point + places), places);
  return general(round(value, Math.max(places, 1)), Math.max(places, 1));
}

/** As Go's `%e`, `%f` and `%g`. Without a precision, `g` is also how a float prints by default. */
export function formatFloat(value: number, style: FloatStyle, precision?: number): string {
  if (Number.isNaN(value)) return 'NaN';
  if (!Number.isFinite(value)) return value > 0 ? '+Inf' : '-Inf';
  const sign = value < 0 || Object.is(value, -0) ? '-' : '';
  return sign + formatMagnitude(Math.abs(value), style, precision);
}

const FRACTION_BITS = 52;

/** The magnitude is `mantissa` × 2^`exponent`. */
function binaryParts(magnitude: number): { mantissa: bigint; exponent: number } {
  const [bits = 0n] = new BigUint64Array(Float64Array.of(magnitude).buffer);
  const biased = Number(bits >> BigInt(FRACTION_BITS));
  const implied = biased === 0 ? 0n : 1n << BigInt(FRACTION_BITS);
  return { mantissa: BigInt.asUintN(FRACTION_BITS, bits) | implied, exponent: Math.max(biased, 1) - 1075 };
}

/** As Go's `%b`, for a finite number without a sign. */
export function formatBinaryFloat(magnitude: number): string {
  const { mantissa, exponent } = binaryParts(magnitude);
  return `${String(mantissa)}p${exponent < 0 ? '' : '+'}${exponent}`;
}

/** As Go's `%x`, for a finite number without a sign. */
export function formatHexFloat(magnitude: number, precision?: number): string {
  const { mantissa, exponent } = binaryParts(magnitude);
  const length = mantissa.toString(2).length;
  const places = Math.min(precision ?? Infinity, FRACTION_BITS / 4);
  // Scaled so that the digits to keep are the whole part. A tie goes to the even one.
  const scaled = Number(mantissa) * 2 ** (places * 4 + 1 - length);
  const digits = (scaled % 1 === 0.5 ? 2 * Math.round(scaled / 2) : Math.round(scaled)).toString(16);
  const power = mantissa === 0n ? 0 : exponent + length - (digits.startsWith('2') ? 0 : 1);
  const kept = digits.slice(1);
  const fraction = precision === undefined ? kept.replace(/0+$/, '') : kept.padEnd(precision, '0');
  const tail = `p${power < 0 ? '-' : '+'}${String(Math.abs(power)).padStart(2, '0')}`;
  return `0x${mantissa === 0n ? 0 : 1}${fraction === '' ? '' : '.'}${fraction}${tail}`;
}
