export const EVENTS_PATH = '/api/v1/compliance-events';
export const REPORT_PATH = '/api/v1/reports/compliance-events';
export const OPENAPI_PATH = '/api/v1/openapi.json';
