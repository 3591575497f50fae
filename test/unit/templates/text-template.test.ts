import { describe, expect, it } from 'vitest';
import { describeError } from '../../../src/templates/describe-error.js';
import { TemplateError } from '../../../src/templates/template-error.js';
import { run } from './text-template-harness.js';

function outcome(...args: Parameters<typeof run>): string {
  try {
    return run(...args);
  } catch (error) {
    if (error instanceof TemplateError) return describeError(error);
    throw error;
  }
}

// Each expected text is what Go's text/template gave for the same source and data.
describe('text/template', () => {
  it.each([
    ['a {{- 1 -}} b {{-3}}', 'a1b -3'],
    ['a {{- /* c */ -}} b', 'ab'],
    ['{{ /* c */ }}', 'template: tmpl:1: unexpected "/" in command'],
    ['{{"}}"}}{{`a\nb`}}', '}}a\nb'],
    ['{{\n(1}}', 'template: tmpl:2: unclosed left paren in action started at tmpl:1'],
    ['{{\n1 "a', 'template: tmpl:2: unterminated quoted string in action started at tmpl:1'],
    ['{{$nope}}', 'template: tmpl:1: undefined variable "$nope"'],
    ['{{nope}}', 'template: tmpl:1: function "nope" not defined'],
    ['{{if 1}}', 'template: tmpl:1: unexpected EOF'],
    ['{{else}}', 'template: tmpl:1: unexpected {{else}}'],
    ['{{break}}', 'template: tmpl:1: {{break}} outside {{range}}'],
    ['{{1|2}}', 'template: tmpl:1: non executable command in pipeline stage 2'],
    ['{{.a#}}', "template: tmpl:1: bad character U+0023 '#'"],
    [
      '{{define "a"}}1{{end}}{{define "a"}}2{{end}}',
      'template: tmpl:1: template: multiple definition of template "a"',
    ],
  ])('syntax: %j', (source, expected) => {
    expect(outcome(source)).toBe(expected);
  });

  it.each([
    [
      "{{0x1e}} {{-0x1e}} {{017}} {{0b11}} {{1_000}} {{1e6}} {{0x1.8p1}} {{'é'}} {{1+2i}}",
      '30 -30 15 3 1000 1e+06 3 233 (1+2i)',
    ],
    ['{{"\\101\\x41\\u00e9"}}', 'AAé'],
    ['{{"\\z"}}', 'template: tmpl:1: invalid syntax'],
    ['{{089}}', 'template: tmpl:1: integer overflow: "089"'],
    ['{{1e999}}', 'template: tmpl:1: illegal number syntax: "1e999"'],
    ["{{'ab'}}", "template: tmpl:1: malformed character constant: 'ab'"],
    [
      '{{18446744073709551615}}',
      'template: tmpl:1:2: executing "tmpl" at <18446744073709551615>: 18446744073709551615 overflows int',
    ],
  ])('literals: %j', (source, expected) => {
    expect(outcome(source)).toBe(expected);
  });

  it.each([
    ['{{if 0}}a{{else if .s}}b{{else}}c{{end}}', 'b'],
    ['{{with .zz}}a{{else with .m}}{{.k}}{{end}}', 'v'],
    ['{{range $i, $v := .l}}{{$i}}={{$v}} {{end}}', '0=a 1=<no value> '],
    ['{{range 5}}{{if eq . 1}}{{continue}}{{end}}{{if eq . 3}}{{break}}{{end}}{{.}}{{end}}', '02'],
    ['{{range 2}}{{range 0}}{{else}}{{break}}{{end}}{{.}}{{end}}', '01'],
    ['{{$x := 1}}{{range 3}}{{$x = .}}{{$x := 9}}{{end}}{{$x}}', '2'],
    ['{{range "a"}}{{end}}', 'template: tmpl:1:8: executing "tmpl" at <"a">: range can\'t iterate over a'],
    ['{{block "b" .m}}{{$.k}}{{end}}', 'v'],
    [
      '{{define "a"}}\n{{.x}}{{end}}{{template "a" 1}}',
      'template: tmpl:2:2: executing "a" at <.x>: can\'t evaluate field x in type int',
    ],
    [
      '{{template "x" 1}}',
      'template: tmpl:1:11: executing "tmpl" at <{{template "x" 1}}>: template "x" not defined',
    ],
  ])('control flow: %j', (source, expected) => {
    expect(outcome(source)).toBe(expected);
  });

  it.each([
    ['{{.zz.a}} {{.n}} {{(.n).a}}', '<no value> <no value> <no value>'],
    ['{{.n.a}}', 'template: tmpl:1:4: executing "tmpl" at <.n.a>: nil pointer evaluating interface {}.a'],
    [
      '{{.s.a}}',
      'template: tmpl:1:4: executing "tmpl" at <.s.a>: can\'t evaluate field a in type interface {}',
    ],
    ['{{upper .zz}}', 'template: tmpl:1:8: executing "tmpl" at <.zz>: invalid value; expected string'],
    [
      '{{upper .n}}',
      'template: tmpl:1:8: executing "tmpl" at <.n>: wrong type for value; expected string; got interface {}',
    ],
    ['{{upper nil}}', 'template: tmpl:1:8: executing "tmpl" at <nil>: cannot assign nil to string'],
    ['{{hasKey .zz "a"}}', 'false'],
    [
      '{{len .zz}}',
      'template: tmpl:1:2: executing "tmpl" at <len .zz>: error calling len: reflect: call of reflect.Value.Type on zero Value',
    ],
    ['{{len .n}}', 'template: tmpl:1:2: executing "tmpl" at <len .n>: error calling len: len of nil pointer'],
  ])('missing and nil: %j', (source, expected) => {
    expect(outcome(source)).toBe(expected);
  });

  it.each([
    ['{{trunc 2.0 "abc"}}', 'ab'],
    ['{{trunc 1.5 "abc"}}', 'template: tmpl:1:8: executing "tmpl" at <1.5>: expected integer; found 1.5'],
    [
      '{{trunc (add 1 1) "abc"}}',
      'template: tmpl:1:15: executing "tmpl" at <1>: wrong type for value; expected int; got int64',
    ],
    ['{{upper 5}}', 'template: tmpl:1:8: executing "tmpl" at <5>: expected string; found 5'],
    [
      '{{upper}}',
      'template: tmpl:1:2: executing "tmpl" at <upper>: wrong number of args for upper: want 1 got 0',
    ],
    ['{{1 2}}', 'template: tmpl:1:2: executing "tmpl" at <1>: can\'t give argument to non-function 1'],
    ['{{.s 1}}', 'template: tmpl:1:2: executing "tmpl" at <.s>: s is not a method but has arguments'],
  ])('arguments: %j', (source, expected) => {
    expect(outcome(source)).toBe(expected);
  });

  it.each([
    [
      '{{eq .m .m}}',
      'template: tmpl:1:2: executing "tmpl" at <eq .m .m>: error calling eq: non-comparable type map[k:v]: map[string]interface {}',
    ],
    ['{{toJson 1i}}', ''],
    ['{{or 1 .s.a}} {{and 0 .s.a}} {{not 0i}}', '1 0 true'],
    [
      '{{le 1i "a"}}',
      'template: tmpl:1:2: executing "tmpl" at <le 1i "a">: error calling le: incompatible types for comparison: complex128 and string',
    ],
    [
      '{{index "a" 1}}',
      'template: tmpl:1:2: executing "tmpl" at <index "a" 1>: error calling index: reflect: string index out of range',
    ],
    [
      '{{index .l 3}}',
      'template: tmpl:1:2: executing "tmpl" at <index .l 3>: error calling index: index out of range: 3',
    ],
    [
      '{{call "upper"}}',
      'template: tmpl:1:2: executing "tmpl" at <call "upper">: error calling call: non-function "upper" of type string',
    ],
    [
      '{{2 | call}}',
      'template: tmpl:1:6: executing "tmpl" at <call>: error calling call: non-function <int Value> of type int',
    ],
    [
      '{{html "<a&>" nil}} {{js "<é\\n\'"}} {{urlquery "a b/é"}}',
      "&lt;a&amp;&gt;&lt;no value&gt; \\u003Cé\\u000A\\' a+b%2F%C3%A9",
    ],
  ])('built-ins: %j', (source, expected) => {
    expect(outcome(source)).toBe(expected);
  });

  it.each([
    [
      '{{printf "%b %x %.1X %#g %#.0f" 1.5 1.5 1.99 1.5 2.0}}',
      '6755399441055744p-52 0x1.8p+00 0X1.0P+01 1.50000 2.',
    ],
    ['{{printf "%#U %.1f" 233 1+2i}}', "U+00E9 'é' (1.0+2.0i)"],
    ['{{printf "%#t %+e %#d %.2T" "k" 65 1.5 nil}}', '%!t(string=k) %!e(int=+65) %!d(float64=1.50000) <nil>'],
  ])('printf: %j', (source, expected) => {
    expect(outcome(source)).toBe(expected);
  });
});

describe('text/template delimiters', () => {
  it('leaves other delimiters alone', () => {
    expect(run('{{ .x }} {{hub- .s hub}}', '{{hub', 'hub}}')).toBe('{{ .x }}héllo');
  });
  it('lets a name absorb the closing delimiter', () => {
    expect(outcome('{{hub .shub}}', '{{hub', 'hub}}')).toContain('bad character U+007D');
  });
});

describe('text/template limits', () => {
  it.each([
    ['a long loop', '{{range 9999999999}}{{end}}', 'steps'],
    [
      'endless recursion',
      '{{define "a"}}{{range 1}}{{template "a"}}{{end}}{{end}}{{template "a"}}',
      'maximum template depth',
    ],
    ['deep parentheses', `{{${'('.repeat(50_000)}`, 'levels of nesting'],
    ['deep blocks', '{{if 1}}'.repeat(50_000), 'levels of nesting'],
    ['large output', `{{range 9999}}${'x'.repeat(1000)}{{end}}`, 'bytes of output'],
  ])('stops %s', (_name, source, cause) => {
    expect(outcome(source)).toContain(cause);
  });

  it('has the stack for the deepest expression at the deepest call', () => {
    const expression = `${'print ('.repeat(95)}.${')'.repeat(95)}`;
    const step = `{{if lt . 490}}{{template "a" (add1 .)}}{{else}}{{${expression}}}{{end}}`;
    expect(run(`{{define "a"}}${step}{{end}}{{template "a" 0}}`)).toBe('490');
  });

  it('does not count a chain of else-ifs as nesting', () => {
    expect(run(`{{if 0}}${'{{else if 0}}'.repeat(5000)}{{else}}last{{end}}`)).toBe('last');
  });
});
