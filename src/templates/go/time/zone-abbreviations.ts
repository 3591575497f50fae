/**
 * The time zone database's abbreviations, which `Intl` does not expose, by the first words of the English
 * name that it gives a zone and then by the offset in hours.
 */
const ABBREVIATIONS: readonly (readonly [RegExp, Readonly<Record<string, string>>])[] = [
  [/^(Greenwich Mean|British Summer)/, { 0: 'GMT', 1: 'BST' }],
  [/^Coordinated Universal/, { 0: 'UTC' }],
  [/^Irish/, { 1: 'IST' }],
  [/^Western European/, { 0: 'WET', 1: 'WEST' }],
  [/^Central European/, { 1: 'CET', 2: 'CEST' }],
  [/^Eastern European/, { 2: 'EET', 3: 'EEST' }],
  [/^Moscow Summer/, { 4: 'MSD' }],
  [/^Moscow/, { 3: 'MSK', 4: 'MSK' }],
  [/^Newfoundland/, { '-3.5': 'NST', '-2.5': 'NDT' }],
  [/^Atlantic/, { '-4': 'AST', '-3': 'ADT' }],
  [/^Eastern/, { '-5': 'EST', '-4': 'EDT' }],
  [/^Central Africa/, { 2: 'CAT' }],
  [/^Central Indonesia/, { 8: 'WITA' }],
  [/^Central/, { '-6': 'CST', '-5': 'CDT' }],
  [/^(Mountain|Mexican Pacific|Yukon)/, { '-7': 'MST', '-6': 'MDT' }],
  [/^(Pacific|Northwest Mexico)/, { '-8': 'PST', '-7': 'PDT' }],
  [/^Alaska/, { '-9': 'AKST', '-8': 'AKDT' }],
  [/^Hawaii/, { '-10': 'HST', '-9': 'HDT' }],
  [/^Cuba/, { '-5': 'CST', '-4': 'CDT' }],
  [/^(American )?Samoa/, { '-11': 'SST' }],
  [/^West Africa/, { 1: 'WAT' }],
  [/^East Africa/, { 3: 'EAT' }],
  [/^South Africa/, { 2: 'SAST' }],
  [/^Israel/, { 2: 'IST', 3: 'IDT' }],
  [/^Pakistan/, { 5: 'PKT', 6: 'PKST' }],
  [/^India /, { 5.5: 'IST' }],
  [/^Western Indonesia/, { 7: 'WIB' }],
  [/^Eastern Indonesia/, { 9: 'WIT' }],
  [/^(China|Taipei|Taiwan)/, { 8: 'CST', 9: 'CDT' }],
  [/^Hong Kong/, { 8: 'HKT', 9: 'HKST' }],
  [/^Philippine/, { 8: 'PST', 9: 'PDT' }],
  [/^Japan/, { 9: 'JST' }],
  [/^Korea/, { 9: 'KST', 10: 'KDT' }],
  [/^Chamorro/, { 10: 'ChST' }],
  [/^Australian Western/, { 8: 'AWST', 9: 'AWDT' }],
  [/^Australian Central/, { 9.5: 'ACST', 10.5: 'ACDT' }],
  [/^Australian Eastern/, { 10: 'AEST', 11: 'AEDT' }],
  [/^New Zealand/, { 12: 'NZST', 13: 'NZDT' }],
];

/** Where the English name would mislead. */
const BY_ZONE: ReadonlyMap<string, Readonly<Record<string, string>>> = new Map([
  ...['Antarctica/Casey', 'Antarctica/Troll', 'Asia/Colombo', 'Europe/Minsk'].map(
    (zone) => [zone, {}] as const,
  ),
  ...['Europe/Guernsey', 'Europe/Isle_of_Man', 'Europe/Jersey'].map(
    (zone) => [zone, { 0: 'GMT', 1: 'BST' }] as const,
  ),
]);

/** A zone without letters of its own goes by its offset: `-03`, `+0545`. */
export function abbreviate(zone: string, englishName: string, offsetSeconds: number): string {
  const hours = offsetSeconds / 3600;
  const byOffset =
    BY_ZONE.get(zone) ??
    ABBREVIATIONS.find(([pattern, known]) => hours in known && pattern.test(englishName))?.[1];
  const letters = byOffset?.[hours];
  if (letters !== undefined) return letters;
  const minutes = Math.trunc(Math.abs(offsetSeconds) / 60);
  const digits = String(Math.trunc(minutes / 60) * 100 + (minutes % 60)).padStart(4, '0');
  return (offsetSeconds < 0 ? '-' : '+') + digits.replace(/00$/, '');
}
