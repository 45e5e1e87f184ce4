// The build imports a .proto file as its text.
declare module "*.proto" {
  const source: string;
  export default source;
}
