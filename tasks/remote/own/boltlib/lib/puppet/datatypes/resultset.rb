# frozen_string_literal: true

require_relative '../../puppet_x/pecdm'

Puppet::DataTypes.create_type('ResultSet') do
  members = %w[count empty error_set first names ok ok_set targets to_data].map { |name| "#{name} => Callable[[], Any]" }
  interface <<-TYPE
    attributes => { results => Array[Result] },
    functions => {
      #{members.join(', ')},
      filter_set => Callable[[Callable], Any],
      find => Callable[[String], Any],
      '[]' => Callable[[Integer, 1, 2], Any],
    }
  TYPE
  implementation_class PuppetX::Pecdm::ResultSet
end
